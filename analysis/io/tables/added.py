"""Numbers for the findings that reviewers added, by which a result's tables and masks name them."""

from pathlib import Path

import polars as pl

from analysis.core.corrected import IS_ADDED
from analysis.core.findings import FINDINGS_FILE


def with_added_numbered(changes: pl.DataFrame, folder: Path, column: str) -> pl.DataFrame:
    """In each source, they follow the highest number in `column` of the result in `folder`."""
    findings = pl.scan_parquet(folder / FINDINGS_FILE, glob=False)
    highest = dict(findings.group_by("source").agg(pl.col(column).max()).collect().iter_rows())
    last = pl.col("source").replace_strict(highest, default=0, return_dtype=pl.Int64)
    numbers = (last + IS_ADDED.cum_sum().over("source")).cast(changes.schema[column])
    return changes.with_columns(pl.when(IS_ADDED).then(numbers).otherwise(column).alias(column))
