"""A report's whole table of findings, from storage. polars loads on first use, to keep the server small."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from analysis.core import findings as parts
from webapp.common.files import content_of
from webapp.reports.models import Correction, Report, Result

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

PLACE_COLUMNS = ("key", "source", "label", "x", "y")


def machine_findings(
    result: Result, keys: list[str] | None = None, columns: Sequence[str] = ("*",)
) -> "pl.DataFrame":
    import polars as pl

    table = pl.scan_parquet(content_of(f"{result.prefix}/{parts.FINDINGS_FILE}"))
    table = table.select(columns).with_columns(pl.col("key", "source", "label").cast(pl.String))
    return (table if keys is None else table.filter(pl.col("key").is_in(keys))).collect()


def machine_labels_of(result: Result, keys: list[str]) -> dict[str, str]:
    """Of those keys that the machine found. The table in storage is read only for unlisted ones."""
    listed = dict(result.findings.filter(key__in=keys, is_added=False).values_list("key", "label"))
    if len(listed) == len(set(keys)):
        return listed
    return dict(machine_findings(result, keys, PLACE_COLUMNS).select("key", "label").iter_rows())


def corrections_of(report: Report) -> list[parts.Correction]:
    rows = report.corrections.select_related("finding").defer("finding__thumbnail", "finding__measurements")
    return [
        parts.Correction(key=row.key, label=row.label, excluded=row.excluded, place=_place(row))
        for row in rows.order_by("key")
    ]


def _place(correction: Correction) -> parts.Place | None:
    finding = correction.finding
    return parts.Place.model_validate(finding, from_attributes=True) if finding and finding.is_added else None


def stored_features(result: Result, positions: Sequence[int] | None = None) -> "NDArray[Any]":
    """What the model saw of the findings at these positions, or of all that were listed from the start."""
    import numpy as np

    content = content_of(f"{result.prefix}/{parts.FEATURES_FILE}")
    listed: NDArray[Any] = np.load(io.BytesIO(content), allow_pickle=False)
    if positions is None:
        return listed
    if max(positions, default=-1) < len(listed):
        return listed[list(positions)]
    later = dict(result.findings.exclude(features=None).values_list("position", "features"))
    return np.stack(
        [listed[p] if p < len(listed) else np.frombuffer(later[p] or b"", "<f2") for p in positions]
    )
