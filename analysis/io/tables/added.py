"""Numbers for the findings that reviewers added, by which a result's tables and masks name them."""

from pathlib import Path

import polars as pl

from analysis.core.corrected import IS_ADDED
from analysis.core.findings import FINDINGS_FILE


def with_added_numbered(changes: pl.DataFrame, folder: Path, column: str) -> pl.DataFrame:
    """In each source, they follow the highest number in `column` of the result in `folder`."""
    findings = pl.scan_parquet(folder / FINDINGS_FILE, glob=False)
    numbers = pl.col(column).cast(pl.Int64, strict=False)  # a user's table may give names
    highest = dict(findings.group_by("source").agg(numbers.max().fill_null(0)).collect().iter_rows())
    last = pl.col("source").replace_strict(highest, default=0, return_dtype=pl.Int64)
    following = (last + IS_ADDED.cum_sum().over("source")).cast(changes.schema[column])
    return changes.with_columns(pl.when(IS_ADDED).then(following).otherwise(column).alias(column))
