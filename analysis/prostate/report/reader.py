"""What the reader adds to the machine's lesions: others that it missed, and PI-RADS categories."""

from typing import Any

import numpy as np
import polars as pl

from analysis.core.arrays import Array
from analysis.prostate.notation import parse_categories
from analysis.prostate.report.columns import SCHEMA
from analysis.prostate.report.facts import Facts
from analysis.prostate.segmentation.anatomy import SAME_LESION_MM, Anatomy

POSITION = ("x_mm", "y_mm", "z_mm")
Row = dict[str, Any]


def with_added_placed(findings: pl.DataFrame, facts: Facts) -> pl.DataFrame:
    """Give added lesions their place. One that has since been scored as a point is listed once."""
    schema = pl.Schema(SCHEMA | {"label": pl.String})
    findings = pl.DataFrame(findings.to_dicts(), schema)
    if facts.zone_map is None or not findings["lesion"].null_count():
        return findings
    gland, rows = Anatomy(facts.zone_map.zones), findings.drop_nulls("lesion").to_dicts()
    for added in findings.filter(pl.col("lesion").is_null()).to_dicts():
        position = (np.array(facts.zone_map.affine) @ (added["frame"] or 0, added["y"], added["x"], 1))[:3]
        same = _nearest([row for row in rows if row["is_found"] is False], position)
        if same:
            same["label"] = added["label"]
        else:
            rows.append(added | dict(zip(POSITION, position, strict=True)) | gland.place(position)._asdict())
    return pl.DataFrame(rows, schema)


def with_categories(lesions: pl.DataFrame, typed: str | None) -> tuple[pl.DataFrame, int]:
    """Add the column `pirads`. Also gives the number of categories that are for none of the lesions."""
    rows, by_key, unmatched = lesions.to_dicts(), {}, 0
    for named, category in parse_categories(typed or "").items():
        by_rank = next((row for row in rows if row["lesion"] == named), None)
        if row := by_rank if isinstance(named, int) else _nearest(rows, np.array(named)):
            by_key[row["key"]] = category
        else:
            unmatched += 1
    categories = pl.Series([by_key.get(row["key"]) for row in rows], dtype=pl.Int64)
    return lesions.with_columns(pirads=categories), unmatched


def _nearest(rows: list[Row], position: Array) -> Row | None:
    def distance(row: Row) -> float:
        return float(np.linalg.norm(position - np.array([row[axis] for axis in POSITION], float)))

    return min((row for row in rows if distance(row) <= SAME_LESION_MM), key=distance, default=None)
