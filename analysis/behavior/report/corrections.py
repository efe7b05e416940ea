"""Where a reviewer can add a bout, and what corrections do to the downloads."""

from pathlib import Path

import polars as pl

from analysis.core.extents import Extent
from analysis.core.result import Result, View


def extent_of(view: View) -> Extent:
    left, top, width, height = view.settings["box"]
    frames = range(view.settings["first_frame"], view.settings["first_frame"] + view.settings["frames"])
    return Extent((left, top, width, height), frames, reach=view.settings["size"] / 2)


def correct_files(result: Result, changes: pl.DataFrame, folder: Path, out: Path) -> None:
    from analysis.io.tables.corrected import correct_table

    correct_table(folder / "bouts.csv", out / "bouts.csv", changes, ["animal", "frame"], "label")
