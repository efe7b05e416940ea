"""The files to download."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import tifffile

from analysis.core.arrays import Array
from analysis.core.corrected import IS_ADDED
from analysis.core.labels import Label
from analysis.core.result import Column, Download
from analysis.io.tables.corrected import correct_table
from analysis.io.tables.table import write_table
from analysis.localization.report.columns import compartment_as_corrected, exported_name, probability_columns
from analysis.vision.places import paint_balls


def write_cells(
    out: Path, findings: pl.DataFrame, labels: Sequence[Label], columns: Sequence[Column]
) -> Download:
    first = ["source", "cell", "x", "y", "pattern", *(one.name for one in probability_columns(labels))]
    table = findings.select(
        *first, "confidence", *map(exported_name, columns), pl.col("^(rule_.*|specimen)$")
    )
    write_table(table.with_columns(pl.col(pl.Float64).round_sig_figs(6)), out / "cells.csv")
    return Download(path="cells.csv", title="Every cell")


def correct_cells(changes: pl.DataFrame, folder: Path, out: Path) -> None:
    """Writes `folder`'s table to `out`, with the changed patterns and the compartments that they imply."""
    correct_table(folder / "cells.csv", out / "cells.csv", changes, ["source", "cell"], "pattern")
    if "compartment" in changes.columns:
        table, old = (pl.read_csv(one / "cells.csv", infer_schema=False, glob=False) for one in (out, folder))
        was = old.select("source", "cell", was="pattern")
        joined = table.join(was, on=["source", "cell"], how="left", maintain_order="left")
        corrected = joined.with_columns(compartment=compartment_as_corrected("pattern", "was"))
        corrected.drop("was").write_csv(out / "cells.csv")


def write_masks(
    out: Path, field: str, nuclei: Array, bodies: Array, um_per_px: float | None
) -> list[Download]:
    (out / "masks").mkdir(exist_ok=True)
    downloads = []
    for part, mask in (("nuclei", nuclei), ("cells", bodies)):
        downloads.append(Download(path=f"masks/{field}_{part}.tif", title=f"{field}: mask of the {part}"))
        tifffile.imwrite(
            out / downloads[-1].path,
            mask.astype(np.uint16 if mask.max() < 2**16 else np.uint32),
            photometric="minisblack",
            compression="zlib",
            compressionargs={"level": 1},
            resolution=(1e4 / um_per_px, 1e4 / um_per_px) if um_per_px else None,
            resolutionunit="CENTIMETER" if um_per_px else None,
            metadata=None,
            maxworkers=1,
        )
    return downloads


def correct_masks(
    cells: pl.DataFrame, folder: Path, out: Path, field: str, radius: float, um_per_px: float | None
) -> None:
    """`cells` were added or excluded. An added one has no outline, so in both masks a disc marks it."""
    masks = [tifffile.imread(folder / f"masks/{field}_{part}.tif") for part in ("nuclei", "cells")]
    nuclei, bodies = (np.where(np.isin(mask, cells["cell"]), 0, mask).astype(np.uint32) for mask in masks)
    added = cells.filter(IS_ADDED)
    paint_balls(nuclei, added.select("y", "x").to_numpy(), added["cell"], radius)
    write_masks(out, field, nuclei, np.where(np.isin(nuclei, added["cell"]), nuclei, bodies), um_per_px)
