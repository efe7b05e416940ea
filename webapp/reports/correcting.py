"""Relabelling, excluding and adding findings."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from django.db import transaction

from analysis.core.errors import InputError
from analysis.core.findings import Place
from analysis.core.labels import assignable
from webapp.accounts.models import User
from webapp.common.errors import Conflict
from webapp.reports import summaries, versions
from webapp.reports.labels import labels_for
from webapp.reports.models import Correction, Finding, Report, Result, Status
from webapp.reports.review import as_read, record
from webapp.reports.tables import PLACE_COLUMNS, machine_findings, machine_labels_of
from webapp.reports.unlisted import start_listing

Action = Literal["relabel", "confirm", "exclude", "include", "reset", "add"]


@dataclass(frozen=True)
class Change:
    action: Action
    keys: Sequence[str] = ()
    label: str = ""
    place: Place | None = None


@transaction.atomic
def correct(report: Report, user: User, revision: int, change: Change, *, wait: bool = True) -> Report:
    """Apply the change and recompute the summary. An approved report gets a new version to take it."""
    report = as_read(report, user, revision, Status.PRELIMINARY, Status.APPROVED)
    labels = [label.value for label in assignable(labels_for(report.result))]
    if change.action in ("relabel", "add") and change.label not in labels:
        raise InputError(f"There is no label {change.label!r}.", f"Choose from: {', '.join(labels)}.")
    if report.status == Status.APPROVED:
        report = _draft_from(report)
    keys = [_add(report, user, change)] if change.action == "add" else _amend(report, user, change)
    report.revision += 1
    summaries.recompute(report, wait=wait)
    versions.update_current(report.sample)
    details = {"change": change.action, "keys": keys} | ({"label": change.label} if change.label else {})
    record(user, "corrected findings", report, **details)
    return Report.objects.get(id=report.id)


def add_finding(result: Result, key: str, label: str, place: Place) -> Finding:
    return result.findings.create(
        position=result.findings.count(), is_added=True, key=key, label=label, confidence=1, **dict(place)
    )


def save_corrections(report: Report, rows: Sequence[Correction], user: User | None) -> None:
    """An unlisted or added finding that has a reviewer's label is looked at, so that it can teach."""
    Correction.objects.bulk_create(rows)
    labelled = [row for row in rows if row.is_labelled and not row.excluded]
    unlisted = [row.key for row in labelled if row.finding_id is None]
    if report.sample.declared.can_revisit and (unlisted or not all(row.machine_label for row in labelled)):
        start_listing(report.result, unlisted, user, is_awaited=False)


def _draft_from(approved: Report) -> Report:
    if draft := approved.sample.reports.filter(status=Status.PRELIMINARY).first():
        raise Conflict(
            f"Version {draft.version} is waiting for review. Correct that one, or discard it first."
        )
    draft = versions.new_version(approved.result, approved.assessment)
    kept = ("key", "finding_id", "machine_label", "label", "excluded", "is_labelled", "user_id")
    Correction.objects.bulk_create(
        Correction(report=draft, **row) for row in approved.corrections.values(*kept)
    )
    return draft


def _add(report: Report, user: User, change: Change) -> str:
    from analysis.run.corrections import extents_of

    findings = machine_findings(report.result, columns=PLACE_COLUMNS)
    extents = extents_of(report.sample.declared, report.result.document, findings)
    place = change.place
    if place is None or place.source not in extents:
        raise InputError(
            "Give the `place` of the finding.", f"Its source is one of: {', '.join(sorted(extents))}."
        )
    if not extents[place.source].holds(place):
        raise InputError(
            f"That place lies outside {place.source}.",
            f"It covers {extents[place.source]}.",
            code="bad_request",
        )
    finding = add_finding(report.result, f"added-{secrets.token_hex(3)}", change.label, place)
    row = Correction(
        report=report, key=finding.key, finding=finding, label=change.label, is_labelled=True, user=user
    )
    save_corrections(report, [row], user)
    return finding.key


def _amend(report: Report, user: User, change: Change) -> list[str]:
    keys = list(dict.fromkeys(change.keys))
    if not keys:
        raise InputError("No finding is named.", "Give their `keys`.", code="bad_request")
    machine_labels = machine_labels_of(report.result, keys)
    earlier = {correction.key: correction for correction in report.corrections.filter(key__in=keys)}
    if unknown := [key for key in keys if key not in machine_labels and key not in earlier]:
        raise InputError(f"The report has no finding with the key {unknown[0]!r}.", code="bad_request")
    listed = dict(report.result.findings.filter(key__in=keys).values_list("key", "id"))

    amended = []
    for key in [] if change.action == "reset" else keys:
        label = machine_labels.get(key, "")
        row = earlier.get(key) or Correction(
            report=report, key=key, finding_id=listed.get(key), machine_label=label, label=label
        )
        row.user = user
        if change.action in ("exclude", "include"):  # a label alone never brings a finding back
            row.excluded = change.action == "exclude"
        row.is_labelled |= change.action in ("relabel", "confirm")
        if change.action == "relabel":
            row.label = change.label
        if row.is_labelled or row.excluded:
            amended.append(row)
    report.corrections.filter(key__in=keys).delete()
    save_corrections(report, amended, user)
    return keys
