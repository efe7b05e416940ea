"""A result's CSV files, brought in line with a reviewer's corrections."""

import io
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from analysis.core.corrected import IS_ADDED
from analysis.io.tables.table import write_table


def correct_table(
    source: Path,
    target: Path,
    changes: pl.DataFrame,
    ids: Sequence[str],
    label: str | None,
    *,
    lists_added: bool = False,
) -> None:
    """Drop the rows of excluded findings, relabel others, and append those that were added.

    `changes` is as `Corrections.correct_files` takes it, and shares the columns `ids` with the file. `label`
    names the file's column of labels; a file without one gets added rows only with `lists_added`. All else
    stays, to the letter.
    """
    if label:
        changes = changes.with_columns(pl.col("label").alias(label))
    table = pl.scan_csv(source, infer_schema=False, glob=False)
    names, known = table.collect_schema().names(), changes.filter(~IS_ADDED)
    table = table.join(_as_written(known.filter("excluded"), ids), on=ids, how="anti", maintain_order="left")
    if label:
        table = table.update(_as_written(known, [*ids, label]), on=ids)
    if label or lists_added:
        added = _as_written(changes.filter(IS_ADDED), [name for name in names if name in changes.columns])
        table = pl.concat([table, added], how="diagonal")
    target.parent.mkdir(parents=True, exist_ok=True)
    table.sink_csv(target)


def _as_written(rows: pl.DataFrame, columns: Sequence[str]) -> pl.LazyFrame:
    """The text that `write_table` makes of these cells."""
    content = io.BytesIO()
    write_table(rows.select(columns), content)
    return pl.read_csv(content.getvalue(), infer_schema=False).lazy()
