"""Throughput, turnaround, failures and each measurement over time. Postgres does the counting."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db.models import Aggregate, Count, DurationField, F, FloatField, Min, Q, QuerySet
from django.db.models.functions import Trunc
from django.utils import timezone

from analysis.core.figures import Figure, Series
from analysis.core.result import Assessment, Measurement, Table
from webapp.dashboard.time_axis import TimeAxis
from webapp.jobs.models import Job, State
from webapp.reports.models import Report, Status, Value
from webapp.samples.models import Sample

MINUTE = timedelta(minutes=1)


class Percentile(Aggregate):
    function = "percentile_cont"
    template = "%(function)s(%(share)s) WITHIN GROUP (ORDER BY %(expressions)s)"


def _median_time(start: str, end: str, only: Q) -> Percentile:
    return Percentile(F(end) - F(start), share=0.5, filter=only, output_field=DurationField())


def activity(samples: QuerySet[Sample], days: int, analysis: str) -> Assessment:
    """Of the samples received in the last `days`. Imports count only among the measurements of `analysis`."""
    samples = samples.filter(created_at__gte=timezone.now() - timedelta(days=days))
    axis = TimeAxis.since(samples.aggregate(first=Min("created_at"))["first"] or timezone.now())
    step = axis.step
    routine = samples.filter(is_imported=False)
    jobs = Job.objects.filter(sample__in=routine, kind="analyze", state__in=[State.SUCCEEDED, State.FAILED])
    reports = Report.objects.filter(sample__in=routine)
    failed, signed = Q(state=State.FAILED), Q(status=Status.APPROVED)
    of_jobs = {
        "failed": Count("id", filter=failed),
        "time": _median_time("queued_at", "finished_at", ~failed),
    }
    of_reports = {"time": _median_time("sample__created_at", "decided_at", signed)}

    def in_steps(rows: QuerySet[Any], moment: str, **measures: Any) -> list[dict[str, Any]]:
        return list(rows.values(step=Trunc(moment, step)).annotate(count=Count("id"), **measures))

    def series(steps: list[dict[str, Any]], measure: str, name: str) -> Series:
        values = {row["step"]: row[measure] for row in steps if row[measure]}
        heights = {key: y / MINUTE if measure == "time" else y for key, y in values.items()}
        return Series(kind="bars", name=name, x=axis.titles, y=axis.spread(heights))

    received, ended = in_steps(routine, "created_at"), in_steps(jobs, "finished_at", **of_jobs)
    approved = in_steps(reports.filter(signed), "decided_at", **of_reports)
    all_jobs = jobs.aggregate(count=Count("id"), **of_jobs)
    all_reports = reports.aggregate(waiting=Count("id", filter=Q(status=Status.PRELIMINARY)), **of_reports)
    summary = {
        "samples": Measurement(
            title="Samples received", value=sum(row["count"] for row in received), headline=True
        ),
        "awaiting_review": Measurement(title="Awaiting review", value=all_reports["waiting"], headline=True),
        "upload_to_report": _duration("Upload to report, median", all_jobs["time"]),
        "upload_to_signature": _duration("Upload to signature, median", all_reports["time"]),
        "failed_jobs": Measurement(
            title="Failed jobs", value=all_jobs["failed"], unit=f"of {all_jobs['count']:,}", headline=True
        ),
    }
    throughput = [
        series(received, "count", "Received"),
        series(ended, "failed", "Failed"),
        series(approved, "count", "Approved"),
    ]
    turnaround = [series(ended, "time", "To report"), series(approved, "time", "To signature")]
    causes = jobs.filter(state=State.FAILED).values_list("error__code").annotate(n=Count("id")).order_by("-n")
    failures = Table(
        key="failures",
        title="Failures by cause",
        header=["Cause", "Jobs"],
        rows=[[c.replace("_", " "), n] for c, n in causes],
    )
    figures = [
        Figure(key="throughput", title="Throughput", y_title=f"Samples a {step}", series=throughput),
        Figure(
            key="turnaround",
            title="Turnaround from upload",
            y_title="Median minutes",
            series=turnaround,
        ),
        *_trends(samples.filter(analysis=analysis), axis),
    ]
    return Assessment(
        summary=summary,
        figures=[figure for figure in figures if any(y is not None for s in figure.series for y in s.y)],
        tables=[failures] if failures.rows else [],
    )


def _trends(samples: QuerySet[Sample], axis: TimeAxis) -> list[Figure]:
    step = axis.step
    quartiles = Percentile("value", share="ARRAY[0.25, 0.5, 0.75]", output_field=ArrayField(FloatField()))
    rows: Any = (
        Value.objects.filter(report__is_current=True, report__sample__in=samples)
        .values("name", "title", "unit", step=Trunc("report__sample__created_at", step))
        .annotate(first=Min("position"), quartiles=quartiles)
        .order_by("step")
    )
    by_measurement = defaultdict(list)
    for row in rows:
        by_measurement[row["name"], row["title"], row["unit"]].append(row)
    return [
        Figure(
            key=f"{name} {unit}",
            title=title,
            caption=f"Median and quartiles of each {step}'s samples.",
            y_title=unit,
            series=[
                Series(
                    kind="points",
                    x=axis.titles,
                    y=axis.spread({row["step"]: row["quartiles"][1] for row in steps}),
                    low=axis.spread({row["step"]: row["quartiles"][0] for row in steps}),
                    high=axis.spread({row["step"]: row["quartiles"][2] for row in steps}),
                )
            ],
        )
        for (name, title, unit), steps in sorted(
            by_measurement.items(), key=lambda item: item[1][-1]["first"]
        )
    ]


def _duration(title: str, span: timedelta | None) -> Measurement:
    if span is None:
        return Measurement(title=title, value=None, note="None yet", headline=True)
    seconds = span.total_seconds()
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return Measurement(title=title, value=seconds / size, unit=unit, headline=True)
