"""Where a reviewer can add a cell, and what corrections do to the downloads."""

from pathlib import Path

import polars as pl

from analysis.core.extents import Extent
from analysis.core.result import Result, View
from analysis.localization.report.columns import compartment_as_corrected


def extent_of(view: View) -> Extent:
    width, height = view.settings["size"]
    return Extent((0, 0, width, height), reach=view.settings["diameter"] / 2)


def correct_files(result: Result, changes: pl.DataFrame, folder: Path, out: Path) -> None:
    """An added cell has no outline, so it is in the table and not in the masks."""
    import numpy as np
    import tifffile

    from analysis.io.tables.corrected import correct_table
    from analysis.localization.report.exports import write_masks

    correct_table(folder / "cells.csv", out / "cells.csv", changes, ["source", "cell"], "pattern")
    if "compartment" in changes.columns:
        table = pl.read_csv(out / "cells.csv", infer_schema=False, glob=False)
        was = pl.read_csv(folder / "cells.csv", infer_schema=False, glob=False).select(
            "source", "cell", was="pattern"
        )
        joined = table.join(was, on=["source", "cell"], how="left", maintain_order="left")
        joined.with_columns(compartment=compartment_as_corrected("pattern", "was")).drop("was").write_csv(
            out / "cells.csv"
        )
    for (field,), cells in changes.filter("excluded").group_by("source"):
        masks = [tifffile.imread(folder / f"masks/{field}_{part}.tif") for part in ("nuclei", "cells")]
        nuclei, bodies = (np.where(np.isin(mask, cells["cell"]), 0, mask) for mask in masks)
        write_masks(out, field, nuclei, bodies, result.facts["fields"][field]["um_per_px"])
