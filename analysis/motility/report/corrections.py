"""Where a reviewer can add a cell, and what corrections do to the downloads."""

from pathlib import Path

import polars as pl

from analysis.core.extents import Extent
from analysis.core.result import Result, View

# A track's place is its middle, which moves along it when a run finds it a little longer or shorter.
REACH_PX, REACH_FRAMES = 12, 10


def extent_of(view: View) -> Extent:
    left, top, width, height = view.settings["box"]
    first = view.settings["first_frame"]
    return Extent(
        (left, top, width, height), range(first, first + view.settings["frames"]), REACH_PX, REACH_FRAMES
    )


def correct_files(result: Result, changes: pl.DataFrame, folder: Path, out: Path) -> None:
    from analysis.io.tables.added import with_added_numbered
    from analysis.io.tables.corrected import correct_table

    # An added cell's track is the one place where it was marked.
    rows = with_added_numbered(changes, folder, "track").with_columns(filled=False)
    for name, label in (("cells.csv", "grade"), ("tracks.csv", None)):
        correct_table(folder / name, out / name, rows, ["source", "track"], label, lists_added=True)
