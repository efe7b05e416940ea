"""Where a reviewer can add a cell, and what corrections do to the downloads."""

from pathlib import Path

import polars as pl

from analysis.core.corrected import IS_ADDED
from analysis.core.extents import Extent
from analysis.core.result import Result, View


def extent_of(view: View) -> Extent:
    width, height = view.settings["size"]
    return Extent((0, 0, width, height), reach=view.settings["diameter"] / 2)


def correct_files(result: Result, changes: pl.DataFrame, folder: Path, out: Path) -> None:
    from analysis.io.tables.added import with_added_numbered
    from analysis.localization.report.exports import correct_cells, correct_masks

    changes = with_added_numbered(changes, folder, "cell")
    correct_cells(changes, folder, out)
    radii = {view.source: extent_of(view).reach for view in result.views}
    for (field,), cells in changes.filter(IS_ADDED | pl.col("excluded")).group_by("source"):
        correct_masks(cells, folder, out, field, radii[field], result.facts["fields"][field]["um_per_px"])
