"""Trying a candidate on the clinics' recent samples, to show how their headline figures would change."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from uuid import UUID

from analysis.core.result import Measurement
from analysis.learn.shifts import number_of, size_of_shift
from webapp.catalog.models import Model
from webapp.jobs.run import Run
from webapp.learning.models import FigureChange
from webapp.reports.looking_again import laid_out, unless_refused
from webapp.reports.models import Report

MAX_SAMPLES = 8
MAX_SECONDS = 600  # that their analyses took, together


def try_on_recent_samples(
    run: Run, clinics: Sequence[UUID], current: Model, current_folder: Path, candidate_folder: Path
) -> list[FigureChange]:
    """Both sides are the machine's own answer, before any correction. The rows have no model yet."""
    changes = []
    for report in _recent(clinics, current.analysis):
        run.report("Trying the model on recent samples", 0.95)
        document = report.result.document
        is_same_code = document.provenance.analysis_version == report.sample.declared.version
        is_stored = report.result.model_id == current.id and is_same_code
        before = document.summary if is_stored else _summary(run, report, current_folder)
        after, is_corrected = _summary(run, report, candidate_folder), report.corrections.exists()
        for key, old in before.items():
            if old.headline and not isinstance(old.value, str):
                changes.append(_change(report, old, number_of(after.get(key)), is_corrected))
    return changes


def _recent(clinics: Sequence[UUID], analysis: str) -> Iterator[Report]:
    reports = Report.objects.filter(is_current=True, sample__clinic__in=clinics, sample__analysis=analysis)
    seconds = 0.0
    for report in reports.select_related("sample", "result").order_by("-sample__created_at")[:MAX_SAMPLES]:
        took = report.result.document.provenance.seconds
        if not seconds or seconds + took <= MAX_SECONDS:
            seconds += took
            yield report


def _summary(run: Run, report: Report, model: Path) -> dict[str, Measurement]:
    """Empty where the model refuses the sample."""
    with unless_refused(), laid_out(run, report.result, model) as arguments:
        places = {"paths": [arguments["root"]], "out": arguments["root"].with_name("result")}
        summary = run.in_child("analyze", arguments | places, watch=run.check)["summary"]
        return {key: Measurement(**stored) for key, stored in summary.items()}
    return {}


def _change(report: Report, old: Measurement, after: float | None, is_corrected: bool) -> FigureChange:
    return FigureChange(
        sample=report.sample,
        title=old.title,
        unit=old.unit,
        digits=old.digits,
        before=number_of(old),
        after=after,
        size=size_of_shift(old, after),
        is_corrected=is_corrected,
    )
