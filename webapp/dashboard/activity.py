"""Throughput, turnaround, failures and each measurement over time."""

import math
import time
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Case, Count, F, QuerySet, When
from django.utils import timezone

from analysis.core.arrays import Floats
from analysis.core.figures import Figure, Series
from analysis.core.result import Assessment, Measurement, Table
from webapp.accounts.models import Clinic, User
from webapp.common.arrays import Seconds, floats_of
from webapp.dashboard.time_axis import TimeAxis
from webapp.jobs.models import Job, State
from webapp.reports.measurements import MeasurementTable, measurement_table
from webapp.reports.models import Status
from webapp.samples.models import Sample


def activity(user: User, days: int, **scope: Any) -> Assessment:
    """Of the samples received in the last `days`. Imports count only among an analysis's measurements."""
    since, analysis = timezone.now() - timedelta(days=days), scope.get("analysis")
    samples = Sample.objects.visible_to(user).filter(created_at__gte=since, **scope)
    # Given the clinics' ids and a bound on both tables, Postgres joins them without a lookup for each sample.
    clinics = list(Clinic.objects.visible_to(user))
    routine = Sample.objects.filter(created_at__gte=since, clinic__in=clinics, is_imported=False, **scope)
    [received] = floats_of(routine, Seconds("created_at")).T
    jobs = Job.objects.filter(kind="analyze", clinic__in=clinics, finished_at__gte=since, sample__in=routine)
    taken = Case(When(state=State.SUCCEEDED, then=Seconds(F("finished_at") - F("queued_at"))))
    ended, to_report = floats_of(jobs.exclude(state=State.CANCELLED), Seconds("finished_at"), taken).T
    failed = ended[np.isnan(to_report)]

    moments = Seconds("created_at"), Case(When(is_imported=False, then=Seconds("reports__decided_at")))
    measured = measurement_table(samples if analysis else samples.none(), *moments)
    reported, signed = (
        measured.extras if analysis else floats_of(routine.filter(reports__is_current=True), *moments)
    ).T
    axis = TimeAxis.since(datetime.fromtimestamp(np.r_[received, reported].min(initial=time.time()), UTC))

    def counts(name: str, moments: Floats) -> Series:
        known = moments[~np.isnan(moments)]
        return Series(
            kind="bars", name=name, x=axis.titles, y=[len(own) or None for own in axis.split(known, known)]
        )

    def minutes(name: str, moments: Floats, seconds: Floats) -> Series:
        return Series(
            kind="bars", name=name, x=axis.titles, y=list(map(_median, axis.split(moments, seconds / 60)))
        )

    waiting = routine.filter(reports__status=Status.PRELIMINARY).count()
    summary = {
        "samples": Measurement(title="Samples received", value=len(received), headline=True),
        "awaiting_review": Measurement(title="Awaiting review", value=waiting, headline=True),
        "upload_to_report": _duration("Upload to report, median", _median(to_report)),
        "upload_to_signature": _duration("Upload to signature, median", _median(signed - reported)),
        "failed_jobs": Measurement(
            title="Failed jobs", value=len(failed), unit=f"of {len(ended):,}", headline=True
        ),
    }
    throughput = [counts("Received", received), counts("Failed", failed), counts("Approved", signed)]
    turnaround = [minutes("To report", ended, to_report), minutes("To signature", signed, signed - reported)]
    figures = [
        Figure(key="throughput", title="Throughput", y_title=f"Samples a {axis.step}", series=throughput),
        Figure(key="turnaround", title="Turnaround from upload", y_title="Median minutes", series=turnaround),
        *_trends(measured, axis),
    ]
    tables = [_failures(jobs if len(failed) else jobs.none()), _withheld(measured)]
    return Assessment(
        summary=summary,
        figures=[figure for figure in figures if any(y is not None for s in figure.series for y in s.y)],
        tables=[table for table in tables if table.rows],
    )


def _median(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else None


def _trends(measured: MeasurementTable, axis: TimeAxis) -> list[Figure]:
    quartiles = np.stack(list(map(_quartiles, axis.split(measured.extras[:, 0], measured.values))))
    figures = []
    for index, column in sorted(enumerate(measured.columns), key=lambda pair: not pair[1].headline):
        low, middle, high = (
            [None if math.isnan(y) else y for y in own] for own in quartiles[:, :, index].T.tolist()
        )
        withheld = int(measured.is_withheld[:, index].sum())
        left_out = f" Withheld in {withheld:,}, which are left out." if withheld else ""
        figures.append(
            Figure(
                key=f"{column.key} {column.unit}",
                title=column.title,
                caption=f"Median and quartiles of each {axis.step}'s samples.{left_out}",
                y_title=column.unit,
                series=[Series(kind="points", x=axis.titles, y=middle, low=low, high=high)],
            )
        )
    return figures


def _quartiles(values: Floats) -> Floats:
    """(3, columns), of the values that are not NaN. `nanpercentile` would take each column in turn."""
    if not len(values):
        return np.full((3, values.shape[1]), np.nan)
    ordered = np.sort(np.ascontiguousarray(values.T)).T  # NaN comes last
    ranks = np.outer([0.25, 0.5, 0.75], np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0))
    low, high = (np.take_along_axis(ordered, end(ranks).astype(int), 0) for end in (np.floor, np.ceil))
    return np.asarray(low + (high - low) * (ranks % 1))


def _failures(jobs: QuerySet[Job]) -> Table:
    failed = jobs.filter(state=State.FAILED)
    causes = failed.values_list("error__code").annotate(count=Count("id")).order_by("-count")
    rows: list[list[Any]] = [[cause.replace("_", " "), count] for cause, count in causes]
    return Table(key="failures", title="Failures by cause", header=["Cause", "Jobs"], rows=rows)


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
