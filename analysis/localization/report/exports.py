"""The files to download."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import tifffile

from analysis.core.labels import Label
from analysis.core.result import Column, Download
from analysis.io.tables.table import write_table
from analysis.localization.inputs.planes import Array
from analysis.localization.report.columns import exported_name, probability_columns


def write_cells(
    out: Path, findings: pl.DataFrame, labels: Sequence[Label], columns: Sequence[Column]
) -> Download:
    first = ["source", "cell", "x", "y", "pattern", *(one.name for one in probability_columns(labels))]
    table = findings.select(
        *first, "confidence", *map(exported_name, columns), pl.col("^(rule_.*|specimen)$")
    )
    write_table(table.with_columns(pl.col(pl.Float64).round_sig_figs(6)), out / "cells.csv")
    return Download(path="cells.csv", title="Every cell")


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
