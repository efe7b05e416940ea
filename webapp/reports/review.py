"""Signing and rejecting reports."""

import hashlib
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from pydantic_core import to_json

from webapp.accounts import audit
from webapp.accounts.models import User
from webapp.common.errors import Conflict
from webapp.reports import downloads, notifications, versions
from webapp.reports.models import Comment, Report, Status
from webapp.reports.tables import corrections_of
from webapp.samples.models import Sample


def as_read(report: Report, user: User, revision: int, *statuses: Status, signs: bool = False) -> Report:
    """Lock the report for a manager, provided that it still is what they read.

    A summary that arrived since changes none of the findings, so it matters only to one who `signs`.
    """
    user.must_manage(report.sample.clinic_id)
    sample = versions.lock_sample(report.sample_id)
    report = sample.reports.get(id=report.id)
    is_only_summary = revision + 1 == report.revision == report.summarized_in
    if report.revision != revision and (signs or not is_only_summary):
        now = "" if report.status == Status.PRELIMINARY else f", and is {report.status} now"
        raise Conflict(f"The report has changed since you read it{now}. Read it again.", "stale_revision")
    if report.status not in statuses:
        raise Conflict(f"The report is {report.status} already.")
    return report


@transaction.atomic
def approve(report: Report, user: User, revision: int) -> Report:
    report = as_read(report, user, revision, Status.PRELIMINARY, signs=True)
    if not report.is_summarized:
        raise Conflict("Its figures are still being worked out. Read them, and then sign.", "stale_revision")
    versions.supersede(Status.APPROVED, report)
    signed = [report.identity, report.result.document_json, report.assessment_json, corrections_of(report)]
    digest = hashlib.sha256(to_json(signed)).hexdigest()
    report.signature = {
        "name": str(user),
        "username": user.username,
        "identity": report.identity,
        "digest": digest,
    }
    report.export = downloads.start_export(report, user)
    return _decide(report, user, Status.APPROVED, digest=digest)


@transaction.atomic
def reject(report: Report, user: User, revision: int, reason: str) -> Report:
    report = as_read(report, user, revision, Status.PRELIMINARY)
    report.reason = reason
    return _decide(report, user, Status.REJECTED, reason=reason)


@transaction.atomic
def discard(report: Report, user: User, revision: int) -> Report:
    """Drop a draft of an approved report. Nobody is told, since the approved version stands."""
    report = as_read(report, user, revision, Status.PRELIMINARY)
    if not report.sample.reports.filter(status=Status.APPROVED).exists():
        raise Conflict("Only a draft of an approved report can be discarded. Approve this one, or reject it.")
    _close(report, user, Status.DISCARDED)
    return report


def _decide(report: Report, user: User, status: Status, **details: str) -> Report:
    _close(report, user, status, **details)
    notifications.announce(report, user)
    return report


def _close(report: Report, user: User, status: Status, **details: str) -> None:
    report.status, report.decided_by, report.decided_at = status, user, timezone.now()
    report.revision += 1
    report.save()
    versions.update_current(report.sample)
    record(user, f"{status} a report", report, version=report.version, **details)


@transaction.atomic
def comment(report: Report, user: User, text: str) -> Comment:
    versions.lock_sample(report.sample_id)  # so that a deletion comes wholly before or after
    record(user, "commented", report)
    return report.comments.create(user=user, text=text)


@transaction.atomic
def amend_sample(sample: Sample, user: User | None, values: dict[str, str]) -> Sample:
    """Change a sample's details. A signed report keeps those that were signed."""
    sample = versions.lock_sample(sample.id)
    changes = {
        name: [getattr(sample, name), new] for name, new in values.items() if getattr(sample, name) != new
    }
    if changes:
        Sample.objects.filter(id=sample.id).update(**values)
        sample.reports.filter(status=Status.PRELIMINARY).update(
            revision=F("revision") + 1, changed_at=timezone.now()
        )
        audit.record(user, "changed a sample", sample.clinic_id, sample=sample.id, changes=changes)
    return sample


def record(user: Any, action: str, report: Report, **details: Any) -> None:
    audit.record(user, action, report.sample.clinic_id, sample=report.sample_id, report=report.id, **details)
