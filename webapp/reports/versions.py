"""The rules between a sample's report versions. Callers hold the sample's lock."""

from collections import defaultdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Avg, Case, Max, Q, When
from django.dispatch import Signal
from django.utils import timezone

from analysis.core.result import Assessment
from webapp.reports.measurements import pack_summary
from webapp.reports.models import Finding, Report, Result, Status
from webapp.samples.models import Sample

# On the worklist, a wholly doubtful report ranks with one that is this much older.
HEAD_START_OF_DOUBT = timedelta(days=1)
DOUBT_PER_WARNING = 0.15

current_report_changed = Signal()  # with `sample`


def lock_sample(sample_id: UUID) -> Sample:
    return Sample.objects.select_for_update(no_key=True).get(id=sample_id)


def working_version(sample: Sample) -> Report | None:
    """What a rerun starts from: the preliminary version, or else the approved one, or else the last."""
    standing = Case(When(status=Status.PRELIMINARY, then=0), When(status=Status.APPROVED, then=1), default=2)
    return Report.objects.filter(sample=sample).order_by(standing, "-version").first()


def new_version(result: Result, assessment: Assessment) -> Report:
    """A preliminary version. It replaces a preliminary one at once, and an approved one when signed."""
    versions = Report.objects.filter(sample=result.sample_id)
    confidence = result.findings.aggregate(mean=Avg("confidence", default=0))["mean"]
    doubt = min(1.0, 1 - confidence + DOUBT_PER_WARNING * len(assessment.warnings))
    report = Report(
        sample_id=result.sample_id,
        result=result,
        version=versions.aggregate(last=Max("version", default=0))["last"] + 1,
        doubt=doubt,
        ranked_at=timezone.now() - doubt * HEAD_START_OF_DOUBT,
    )
    supersede(Status.PRELIMINARY, report)
    save_assessment(report, assessment)
    return report


def supersede(status: Status, successor: Report) -> None:
    for earlier in Report.objects.filter(sample=successor.sample_id, status=status):
        earlier.status, earlier.superseded_by = Status.SUPERSEDED, successor
        earlier.revision += 1
        earlier.save(update_fields=["status", "superseded_by", "revision", "changed_at"])


def save_assessment(report: Report, assessment: Assessment) -> None:
    report.assessment_json = assessment.model_dump_json(include=set(Assessment.model_fields))
    pack_summary(report, assessment)
    report.save()


def update_current(sample: Sample) -> None:
    """Mark the version that stands for the sample, and copy its corrections to where search reads them."""
    versions = Report.objects.filter(sample=sample).only("result")
    before = versions.filter(is_current=True).first()
    current = (
        versions.filter(status=Status.APPROVED).first() or versions.filter(status=Status.PRELIMINARY).first()
    )
    if current != before:
        versions.filter(is_current=True).update(is_current=False)
        if current:
            versions.filter(id=current.id).update(is_current=True)

    reviewed = Finding.objects.filter(~Q(reviewed_label="") | Q(is_excluded=True), result__sample=sample)
    reviewed.update(reviewed_label="", is_excluded=False)
    alike: defaultdict[tuple[str, bool], list[Any]] = defaultdict(list)
    for correction in current.corrections.exclude(finding=None) if current else []:
        alike[correction.label if correction.is_labelled else "", correction.excluded].append(
            correction.finding_id
        )
    for (label, excluded), ids in alike.items():
        Finding.objects.filter(id__in=ids).update(reviewed_label=label, is_excluded=excluded)

    if (current and current.result_id) != (before and before.result_id):
        current_report_changed.send(Report, sample=sample)
