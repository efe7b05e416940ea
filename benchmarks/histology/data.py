"""The public sets as manifest rows, with the split that every benchmark and the starter keep to."""

import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from analysis.core.inputs import gather_inputs
from analysis.histology.inputs.annotations import attach
from analysis.histology.inputs.sources import Source, calibrate, sort_files
from benchmarks.common import data_folder

COURSE_TILES = ("train_8", "train_11", "train_14", "train_21", "test_1", "test_10")
VALIDATION_TILES = ("train_3", "train_10", "train_20")
CASE_IN_MONUSEG = "TCGA-A7-A13E"
# The other tiles without a stated size have nuclei of the usual area; this one's are a quarter of it.
MONUSEG_AT_20X = "TCGA-HE-7129-01Z-00-DX1"

Row = dict[str, Any]


def folder(name: str) -> Path:
    return data_folder().absolute() / "histology" / name


def consep_rows() -> list[Row]:
    splits = dict.fromkeys(COURSE_TILES, "test") | dict.fromkeys(VALIDATION_TILES, "validation")
    return [
        {
            "image": str(image),
            "outlines": str(image.with_name(f"{image.stem}_instances.png")),
            "points": str(image.with_name(f"{image.stem}_nuclei.csv")),
            "um_per_px": 0.25,
            "split": splits.get(image.stem, "train"),
        }
        for image in sorted(folder("consep").glob("*.webp"))
    ]


def brca_rows() -> list[Row]:
    index = pl.read_csv(folder("brca_m2c") / "index.csv", infer_schema=False).filter(
        pl.col("case") != CASE_IN_MONUSEG
    )
    return [
        {
            "image": str(folder("brca_m2c") / f"{image}.webp"),
            "points": str(folder("brca_m2c") / "points.csv"),
            "um_per_px": 0.5,
            "patient": case,
            "split": "test" if split == "val" else "train",
        }
        for image, split, case in index.select("image", "split", "case").iter_rows()
    ]


def monuseg_rows() -> list[Row]:
    index = pl.read_csv(folder("monuseg") / "index.csv")
    return [
        {
            "image": str(folder("monuseg") / f"{image}.webp"),
            "outlines": str(folder("monuseg") / f"{image}_instances.png"),
            "um_per_px": size or (0.5 if image == MONUSEG_AT_20X else 0.25),
        }
        for image, size in index.select("image", "microns_per_pixel").iter_rows()
    ]


def course_rows() -> list[Row]:
    return [
        {
            "image": str(folder("consep") / f"{name}.webp"),
            "points": str(folder("course_points") / f"{name}_cells"),
            "um_per_px": 0.25,
        }
        for name in COURSE_TILES
    ]


def source_of(row: Row) -> Source:
    paths = [Path(row[name]) for name in ("image", "outlines", "points") if name in row]
    files = sort_files(gather_inputs(paths, Path(tempfile.gettempdir())))
    sources = calibrate(files, row["um_per_px"])
    attach(sources, files.annotations, "nuclei")
    return sources[0]
