"""The summaries of many samples as one table.

Each report holds its numbers packed in one field, so a year of samples is read in one pass over its
reports, where a row for each number would be half a million rows. NumPy loads on first use.
"""

import hashlib
import json
import math
import struct
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.db.models import BinaryField, Func, QuerySet

from analysis.core.contract import Analysis
from analysis.core.result import Assessment
from analysis.core.shares import fill_absent_shares
from analysis.report.text import digits_of
from webapp.common.arrays import FloatBytes, Joined
from webapp.reports.models import Report, SummaryLayout
from webapp.samples.models import Sample

if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    from numpy.typing import NDArray

    from analysis.study.study import Study


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    unit: str
    digits: int
    headline: bool
    is_text: bool

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


@dataclass(frozen=True)
class MeasurementTable:
    """A row for each sample that has a current report, in no order. A key has a column for each unit."""

    columns: list[Column]
    values: "NDArray[np.float64]"  # (samples, columns); NaN where it is withheld, or does not apply
    is_withheld: "NDArray[np.bool_]"  # (samples, columns)
    extras: "NDArray[np.float64]"  # (samples, extras)
    _ids: "NDArray[np.void]"

    @property
    def samples(self) -> list[UUID]:
        return [UUID(bytes=id) for id in self._ids.tolist()]


def pack_summary(report: Report, assessment: Assessment) -> None:
    summary = assessment.summary
    columns = [
        {
            "key": key,
            "title": m.title,
            "unit": m.unit,
            "digits": 0 if isinstance(m.value, int) else digits_of(m),
            "headline": m.headline,
            "is_text": isinstance(m.value, str),
        }
        for key, m in summary.items()
    ]
    id = UUID(bytes=hashlib.sha256(json.dumps(columns).encode()).digest()[:16])
    [report.layout] = SummaryLayout.objects.bulk_create([SummaryLayout(id, columns)], ignore_conflicts=True)
    values = [m.value if isinstance(m.value, int | float) else math.nan for m in summary.values()]
    report.numbers = struct.pack(f"<{len(values)}d", *values)
    report.withheld = {key: m.note for key, m in summary.items() if m.value is None}
    report.warning_lines = "\n".join(" ".join(warning.message.split()) for warning in assessment.warnings)
    replicates = assessment.replicates.items()
    report.replicate_values = {
        name: {key: m.value for key, m in own.items()} for name, own in replicates
    } or None


def measurement_table(samples: QuerySet[Sample], *extras: Any) -> MeasurementTable:
    """The numbers of each sample's approved report, or else of its preliminary one.

    `extras` are expressions for more floats of the sample or of that report, to read in the same pass.
    """
    import numpy as np

    id_bytes = Func("id", function="uuid_send", output_field=BinaryField())
    records = Joined(id_bytes, *map(FloatBytes, extras), "reports__numbers")
    current = samples.filter(reports__is_current=True).order_by()
    packed = dict(current.values_list("reports__layout").annotate(records=records))
    start_of_record = [("id", "V16"), ("extras", ">f8", (len(extras),))]
    layouts = {
        layout.id: [Column(**column) for column in layout.columns]
        for layout in SummaryLayout.objects.filter(id__in=packed)
    }
    blocks = {
        id: np.frombuffer(packed[id], [*start_of_record, ("values", "<f8", (len(own),))])
        for id, own in layouts.items()
    }
    columns = _merged([layouts[id] for id in sorted(blocks, key=lambda id: (-len(blocks[id]), id))])
    places = {(column.key, column.unit): place for place, column in enumerate(columns)}

    values = np.full((sum(map(len, blocks.values())), len(columns)), np.nan)
    is_absent, start = np.ones(values.shape, bool), 0
    for id, block in blocks.items():
        kept = [index for index, column in enumerate(layouts[id]) if (column.key, column.unit) in places]
        own = [places[layouts[id][index].key, layouts[id][index].unit] for index in kept]
        values[start : start + len(block), own] = block["values"][:, kept]
        is_absent[start : start + len(block), own] = False
        start += len(block)
    is_withheld = np.isnan(values) & ~is_absent
    fill_absent_shares([column.key for column in columns], values, is_absent)
    more = np.concatenate([np.empty((0, len(extras))), *(block["extras"] for block in blocks.values())])
    ids = np.concatenate([np.empty(0, "V16"), *(block["id"] for block in blocks.values())])
    return MeasurementTable(columns, values, is_withheld, more, ids)


def study_of(analysis: Analysis, title: str, details: "pl.DataFrame", measured: MeasurementTable) -> "Study":
    """`details` has text columns such as `name`, `subject` and `group`, and the rows of `measured`."""
    import polars as pl

    from analysis.study.study import OWN_COLUMNS, REPLICATE, ROW, Measure, Study, measure_of

    known: dict[tuple[str, str], Measure] = {}
    measures = [
        measure_of(known, c.key, Measure(c.key, c.title, c.unit, c.digits, c.headline))
        for c in measured.columns
    ]
    values = pl.DataFrame(
        [
            pl.Series(ROW, range(details.height), pl.Int64),
            pl.Series(REPLICATE, [None] * details.height, pl.String),
            *(
                pl.Series(m.key, own, nan_to_null=True)
                for m, own in zip(measures, measured.values.T, strict=True)
            ),
        ]
    )
    samples = details.with_columns(pl.lit("").alias(name) for name in OWN_COLUMNS if name not in details)
    return Study(analysis, title, samples, values, measures)


def _merged(layouts: list[list[Column]]) -> list[Column]:
    """The numeric columns of all, in the summaries' order, and titled as in the first that has them."""
    texts = {column.key for layout in layouts for column in layout if column.is_text}
    merged: dict[tuple[str, str], tuple[int, Column]] = {}
    for layout in layouts:
        for position, column in enumerate(layout):
            first, known = merged.get((column.key, column.unit), (position, column))
            digits, headline = max(known.digits, column.digits), known.headline or column.headline
            merged[column.key, column.unit] = first, replace(known, digits=digits, headline=headline)
    return [
        column for _, column in sorted(merged.values(), key=lambda pair: pair[0]) if column.key not in texts
    ]
