"""Chosen samples, or groups of them, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.contrib.postgres.aggregates import BoolOr
from django.db import connection
from django.db.models import Avg, CharField, Count, F, Max, Min, QuerySet
from django.db.models import Value as Text
from django.db.models.functions import Cast, Coalesce, NullIf, Upper

from analysis.core.errors import InputError
from analysis.core.figures import Figure, Series
from analysis.core.result import Assessment, Table
from analysis.report import text
from webapp.reports.models import Report, Value
from webapp.samples.models import Sample

MAX_COLUMNS = 24
# Django cannot group what it has already grouped.
_OVER_SUBJECTS = """
    SELECT title, unit, key, count(*), avg(mean), stddev_samp(mean),
        greatest(1, max(places)), bool_or(headline), min(first)
    FROM ({}) subjects GROUP BY title, unit, key
"""

Estimate = tuple[float, tuple[float, float] | None]


@dataclass
class _Row:
    digits: int
    is_headline: bool
    position: int
    estimates: dict[int, Estimate] = field(default_factory=dict)  # by column


def compare_samples(samples: Sequence[Sample]) -> Assessment:
    if len({sample.analysis for sample in samples}) > 1:
        raise InputError(
            "These samples are of different analyses.", "Choose samples of one.", code="bad_request"
        )
    columns = {sample.id: index for index, sample in enumerate(samples)}
    reports = Report.objects.filter(sample__in=samples, is_current=True)
    statuses = dict(reports.values_list("sample", "status"))
    rows: dict[tuple[str, str], _Row] = {}
    for value in Value.objects.filter(report__in=reports).annotate(sample=F("report__sample")):
        interval = (value.low, value.high) if value.low is not None and value.high is not None else None
        row = rows.setdefault(
            (value.title, value.unit), _Row(value.digits, value.is_headline, value.position)
        )
        row.estimates[columns[value.sample]] = (value.value, interval)
    names = [str(sample) for sample in samples]
    names = [f"{name} ({index + 1})" if names.count(name) > 1 else name for index, name in enumerate(names)]
    status = ["Report", *(statuses.get(sample.id, "none") for sample in samples)]
    return _side_by_side(names, status, rows, "Each sample's value, with its 95% interval.")


def compare_groups(samples: QuerySet[Sample], groups: Sequence[str]) -> Assessment:
    """A subject's samples are averaged first, so that each subject counts once."""
    from scipy.special import stdtrit

    groups = list({group.upper(): group for group in groups}.values())
    columns = {group.upper(): index for index, group in enumerate(groups)}
    members = samples.alias(key=Upper("group")).filter(key__in=columns)
    values = Value.objects.filter(report__is_current=True, report__sample__in=members)
    by_subject = values.values(
        "title", "unit", key=Upper("report__sample__group"), subject=_subject("report__sample__")
    ).annotate(mean=Avg("value"), places=Max("digits"), headline=BoolOr("is_headline"), first=Min("position"))
    inner, parameters = by_subject.order_by().query.sql_with_params()
    rows: dict[tuple[str, str], _Row] = {}
    subjects = [0] * len(groups)
    with connection.cursor() as cursor:
        cursor.execute(_OVER_SUBJECTS.format(inner), parameters)
        for title, unit, key, count, mean, spread, *looks in cursor.fetchall():
            reach = float(stdtrit(count - 1, 0.975)) * spread / count**0.5 if count > 1 else None
            row = rows.setdefault((title, unit), _Row(*looks))
            row.estimates[columns[key]] = (mean, None if reach is None else (mean - reach, mean + reach))
    counted = members.filter(reports__is_current=True).values_list(Upper("group"))
    for key, count in counted.annotate(count=Count(_subject(), distinct=True)):
        subjects[columns[key]] = count
    counts = ["Subjects", *map(str, subjects)]
    return _side_by_side(groups, counts, rows, "The mean over subjects, with its 95% interval (Student's t).")


def _subject(path: str = "") -> Coalesce:
    """A sample without a subject code is a subject of its own."""
    return Coalesce(NullIf(Upper(f"{path}subject"), Text("")), Cast(f"{path}id", CharField()))


def _side_by_side(
    names: Sequence[str], first_row: list[str], rows: dict[tuple[str, str], _Row], caption: str
) -> Assessment:
    table = Table(
        key="comparison", title="Side by side", caption=caption, header=["", *names], rows=[list(first_row)]
    )
    figures = []
    for (title, unit), row in sorted(rows.items(), key=lambda item: item[1].position):
        estimates = [row.estimates.get(column, (None, None)) for column in range(len(names))]
        cells = [
            text.number(value, row.digits) + (f" ({text.interval(interval, row.digits)})" if interval else "")
            for value, interval in estimates
        ]
        table.rows.append([f"{title} ({unit})" if unit else title, *cells])
        if row.is_headline:
            series = Series(
                kind="bars",
                x=list(names),
                y=[value for value, _ in estimates],
                low=[interval[0] if interval else None for _, interval in estimates],
                high=[interval[1] if interval else None for _, interval in estimates],
            )
            figures.append(Figure(key=f"{title} {unit}", title=title, y_title=unit, series=[series]))
    return Assessment(summary={}, figures=figures, tables=[table])
