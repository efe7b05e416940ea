"""Relabelling, excluding and adding findings."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from django.db import transaction

from analysis.core.errors import InputError
from analysis.core.findings import Place
from analysis.core.labels import assignable
from webapp.accounts import audit
from webapp.accounts.models import User
from webapp.common.errors import Conflict
from webapp.reports import versions
from webapp.reports.models import Correction, Finding, Report, Status
from webapp.reports.review import as_read
from webapp.reports.tables import corrections_of, machine_findings
from webapp.reports.unlisted import start_listing

if TYPE_CHECKING:
    import polars as pl

Action = Literal["relabel", "confirm", "exclude", "include", "reset", "add"]


@dataclass(frozen=True)
class Change:
    action: Action
    keys: Sequence[str] = ()
    label: str = ""
    place: Place | None = None


@transaction.atomic
def correct(report: Report, user: User, revision: int, change: Change) -> Report:
    """Apply the change and recompute the summary. An approved report gets a new version to take it."""
    import polars as pl

    from analysis.run.corrections import as_corrected

    report = as_read(report, user, revision, Status.PRELIMINARY, Status.APPROVED)
    declared, document = report.sample.declared, report.result.document
    labels = [label.value for label in assignable(document.labels)]
    if change.action in ("relabel", "add") and change.label not in labels:
        raise InputError(f"There is no label {change.label!r}.", f"Choose from: {', '.join(labels)}.")
    if report.status == Status.APPROVED:
        report = _draft_from(report)
    findings = machine_findings(report.result).with_columns(pl.col("key", "source", "label").cast(pl.String))
    keys = (
        [_add(report, user, change, findings)]
        if change.action == "add"
        else _amend(report, user, change, findings)
    )

    parameters = declared.parameters.parse(document.provenance.parameters)
    assessment = declared.summarize(
        as_corrected(findings, corrections_of(report)), document.facts, parameters
    )
    report.revision += 1
    versions.save_assessment(report, assessment)
    versions.update_current(report.sample)
    details = {"change": change.action, "keys": keys} | ({"label": change.label} if change.label else {})
    audit.record(
        user,
        "corrected findings",
        report.sample.clinic_id,
        sample=report.sample_id,
        report=report.id,
        **details,
    )
    return Report.objects.get(id=report.id)


def _draft_from(approved: Report) -> Report:
    if draft := approved.sample.reports.filter(status=Status.PRELIMINARY).first():
        raise Conflict(
            f"Version {draft.version} is waiting for review. Correct that one, or reject it first."
        )
    draft = versions.new_version(approved.result, approved.assessment)
    kept = ("key", "finding_id", "machine_label", "label", "excluded", "is_labelled", "user_id")
    Correction.objects.bulk_create(
        Correction(report=draft, **row) for row in approved.corrections.values(*kept)
    )
    return draft


def _add(report: Report, user: User, change: Change, findings: "pl.DataFrame") -> str:
    sources = {view.source for view in report.result.document.views} | set(findings["source"].unique())
    if change.place is None or change.place.source not in sources:
        raise InputError(
            "Give the `place` of the finding.", f"Its source is one of: {', '.join(sorted(sources))}."
        )
    finding = Finding.objects.create(
        result=report.result,
        position=report.result.findings.count(),
        is_added=True,
        key=f"added-{secrets.token_hex(3)}",
        label=change.label,
        confidence=1,
        **dict(change.place),
    )
    report.corrections.create(
        key=finding.key, finding=finding, label=change.label, is_labelled=True, user=user
    )
    return finding.key


def _amend(report: Report, user: User, change: Change, findings: "pl.DataFrame") -> list[str]:
    keys = list(dict.fromkeys(change.keys))
    if not keys:
        raise InputError("No finding is named.", "Give their `keys`.", code="bad_request")
    machine_labels = dict(findings.filter(findings["key"].is_in(keys)).select("key", "label").iter_rows())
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
        row.excluded = change.action == "exclude"
        row.is_labelled |= change.action in ("relabel", "confirm")
        if change.action == "relabel":
            row.label = change.label
        if row.is_labelled or row.excluded:
            amended.append(row)
    report.corrections.filter(key__in=keys).delete()
    Correction.objects.bulk_create(amended)
    to_learn_from = [row.key for row in amended if row.is_labelled and row.finding_id is None]
    if to_learn_from and report.sample.declared.can_revisit:
        start_listing(report.result, to_learn_from, user)
    return keys
