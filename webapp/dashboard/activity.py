"""Throughput, turnaround, failures and each measurement over time. Each table is read once."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone
from numpy.typing import NDArray

from analysis.core.figures import Figure, Series
from analysis.core.result import Assessment, Measurement, Table
from webapp.common.models import Seconds
from webapp.dashboard.time_axis import TimeAxis
from webapp.jobs.models import State
from webapp.reports.measurements import MeasurementTable, measurement_table
from webapp.reports.models import Status
from webapp.samples.models import Sample

Floats = NDArray[np.float64]


def activity(samples: QuerySet[Sample], days: int, analysis: str) -> Assessment:
    """Of the samples received in the last `days`. Imports count only among the measurements of `analysis`."""
    samples = samples.filter(created_at__gte=timezone.now() - timedelta(days=days))
    routine = samples.filter(is_imported=False)
    received = np.array(routine.aggregate(all=ArrayAgg(Seconds("created_at"), default=[]))["all"])
    succeeded, failed = Q(jobs__state=State.SUCCEEDED), Q(jobs__state=State.FAILED)
    jobs = routine.filter(jobs__kind="analyze").aggregate(
        **_spans("jobs__queued_at", "jobs__finished_at", succeeded),
        failed=ArrayAgg(Seconds("jobs__finished_at"), filter=failed, default=[]),
        causes=ArrayAgg("jobs__error__code", filter=failed, default=[]),
    )
    reports = routine.filter(reports__status__in=[Status.PRELIMINARY, Status.APPROVED]).aggregate(
        **_spans("created_at", "reports__decided_at", Q(reports__status=Status.APPROVED)),
        waiting=Count("id", filter=Q(reports__status=Status.PRELIMINARY)),
    )
    measured = measurement_table(samples.filter(analysis=analysis) if analysis else samples.none())
    first = np.concatenate([received, measured.received]).min(initial=timezone.now().timestamp())
    axis = TimeAxis.since(datetime.fromtimestamp(first, UTC))

    def counts(name: str, moments: Any) -> Series:
        steps = axis.split(np.array(moments), np.array(moments))
        return Series(kind="bars", name=name, x=axis.titles, y=[len(own) or None for own in steps])

    def minutes(name: str, spans: dict[str, Any]) -> Series:
        steps = axis.split(np.array(spans["ends"]), np.array(spans["seconds"]) / 60)
        return Series(kind="bars", name=name, x=axis.titles, y=[_median(own) for own in steps])

    ended = len(jobs["ends"]) + len(jobs["failed"])
    summary = {
        "samples": Measurement(title="Samples received", value=len(received), headline=True),
        "awaiting_review": Measurement(title="Awaiting review", value=reports["waiting"], headline=True),
        "upload_to_report": _duration("Upload to report, median", _median(jobs["seconds"])),
        "upload_to_signature": _duration("Upload to signature, median", _median(reports["seconds"])),
        "failed_jobs": Measurement(
            title="Failed jobs", value=len(jobs["failed"]), unit=f"of {ended:,}", headline=True
        ),
    }
    throughput = [
        counts("Received", received),
        counts("Failed", jobs["failed"]),
        counts("Approved", reports["ends"]),
    ]
    turnaround = [minutes("To report", jobs), minutes("To signature", reports)]
    figures = [
        Figure(key="throughput", title="Throughput", y_title=f"Samples a {axis.step}", series=throughput),
        Figure(key="turnaround", title="Turnaround from upload", y_title="Median minutes", series=turnaround),
        *_trends(measured, axis),
    ]
    failures = Table(
        key="failures",
        title="Failures by cause",
        header=["Cause", "Jobs"],
        rows=[[cause.replace("_", " "), count] for cause, count in Counter(jobs["causes"]).most_common()],
    )
    return Assessment(
        summary=summary,
        figures=[figure for figure in figures if any(y is not None for s in figure.series for y in s.y)],
        tables=[table for table in (failures, _withheld(measured)) if table.rows],
    )


def _spans(start: str, end: str, only: Q) -> dict[str, ArrayAgg]:
    return {
        "ends": ArrayAgg(Seconds(end), filter=only, default=[]),
        "seconds": ArrayAgg(Seconds(F(end) - F(start)), filter=only, default=[]),
    }


def _median(values: Any) -> float | None:
    return float(np.median(values)) if len(values) else None


def _trends(measured: MeasurementTable, axis: TimeAxis) -> list[Figure]:
    steps, figures = axis.split(measured.received, measured.values), []
    for index, column in enumerate(measured.columns):
        low, middle, high = zip(*(_quartiles(step[:, index]) for step in steps), strict=True)
        withheld = int(measured.is_withheld[:, index].sum())
        left_out = f" Withheld in {withheld:,}, which are left out." if withheld else ""
        figures.append(
            Figure(
                key=f"{column.key} {column.unit}",
                title=column.title,
                caption=f"Median and quartiles of each {axis.step}'s samples.{left_out}",
                y_title=column.unit,
                series=[Series(kind="points", x=axis.titles, y=list(middle), low=list(low), high=list(high))],
            )
        )
    return figures


def _quartiles(values: Floats) -> list[float | None]:
    known = values[~np.isnan(values)]
    return list(np.percentile(known, [25, 50, 75]).tolist()) if len(known) else [None] * 3


def _withheld(measured: MeasurementTable) -> Table:
    counts = zip(
        measured.is_withheld.sum(0).tolist(), (~np.isnan(measured.values)).sum(0).tolist(), strict=True
    )
    return Table(
        key="withheld",
        title="Withheld measurements",
        caption="They count in no figure above. Each sample's report gives the reason.",
        header=["Measurement", "Withheld", "Given"],
        rows=[[column.heading, *own] for column, own in zip(measured.columns, counts, strict=True) if own[0]],
    )


def _duration(title: str, seconds: float | None) -> Measurement:
    if seconds is None:
        return Measurement(title=title, value=None, note="None yet", headline=True)
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return Measurement(title=title, value=seconds / size, unit=unit, headline=True)
