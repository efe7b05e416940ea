"""Where a reviewer can add a bout, and what corrections do to the downloads."""

from pathlib import Path

import polars as pl

from analysis.behavior.features.freezing import freezing_bouts
from analysis.core.extents import Extent
from analysis.core.result import Result, View

_WITH_FREEZING = ("animals.csv", "animals_binned.csv", "animals_periods.csv")
_ROUNDING = 1e-5  # s, of the times in the files


def extent_of(view: View) -> Extent:
    left, top, width, height = view.settings["box"]
    frames = range(view.settings["first_frame"], view.settings["first_frame"] + view.settings["frames"])
    return Extent((left, top, width, height), frames, reach=view.settings["size"] / 2)


def correct_files(result: Result, changes: pl.DataFrame, folder: Path, out: Path) -> None:
    from analysis.io.tables.corrected import correct_table

    correct_table(folder / "bouts.csv", out / "bouts.csv", changes, ["animal", "frame"], "label")
    timing = {"frame": pl.Int64, "end_frame": pl.Int64, "start": pl.Float64, "duration": pl.Float64}
    bouts = pl.read_csv(out / "bouts.csv", infer_schema=False).cast(pl.Schema(timing))
    rests = freezing_bouts(bouts, result.provenance.parameters["freezing_s"] - _ROUNDING)
    for name in _WITH_FREEZING:
        if (folder / name).exists():
            table = pl.read_csv(folder / name, infer_schema=False)
            if table["freezing"].count():  # it is blank without a capture rate
                _with_freezing(table, rests).write_csv(out / name)


def _with_freezing(table: pl.DataFrame, rests: pl.DataFrame) -> pl.DataFrame:
    """Each row is of one animal from `start` for `duration`. The table's other cells stay as written."""
    low = pl.col("start").cast(pl.Float64)
    spans = table.with_row_index().select(
        "index", "animal", low=low, high=low + pl.col("duration").cast(pl.Float64)
    )
    start, end = pl.col("start"), pl.col("start") + pl.col("duration")
    totals = (
        spans.join(rests, "animal", "left")
        .group_by("index")
        .agg(
            freezing_bouts=(start + _ROUNDING).is_between("low", "high").sum(),
            freezing=(end.clip("low", "high") - start.clip("low", "high")).sum().round(6),
        )
    )
    return table.with_columns(totals.sort("index").drop("index"))
