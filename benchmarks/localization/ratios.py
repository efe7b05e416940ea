"""The ratio of real fields when synthetic patches of background are added: right, withheld or wrong."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import tifffile

from analysis.core.arrays import Array
from analysis.localization.declaration import ANALYSIS
from analysis.localization.inputs.planes import Planes
from analysis.run.pipeline import analyze
from analysis.vision.regions import resized
from benchmarks.localization import data
from benchmarks.publishing import publish_table

TOLERANCE, SIDE_PX = 0.15, 512
PATCHES = {"As bright": 1, "Twice as bright": 2}  # as the dimmer compartment
WIDTHS = (3, 6)  # in diameters
VERDICTS = ("Right", "Withheld", "Wrong")


def real_fields() -> Iterator[Planes]:
    """The Atlas's, with DNA and protein alone, and the two translocation wells."""
    for field in data.atlas_fields(*data.FOUR_CHANNELS):
        yield {role: resized(field.planes[role], (SIDE_PX, SIDE_PX)) for role in ("nucleus", "protein")}
    yield from data.translocation_wells()


def analysed(planes: Planes) -> tuple[float | None, pl.DataFrame]:
    """The headline ratio, and the cells."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, f"a_{role}.tif") for role in planes]
        for path, plane in zip(files, planes.values(), strict=True):
            tifffile.imwrite(path, plane.astype(np.float32))
        value = analyze(ANALYSIS, files, out := Path(scratch, "out")).summary["nc_ratio"].value
        return None if value is None else float(value), pl.read_csv(out / "cells.csv")


def patches(side: int, width_px: float, rng: np.random.Generator) -> Array:
    """From 0 to 1, with gentle slopes. About a third is clear, and a third is at 1."""
    coarse = rng.normal(size=(max(3, round(side / width_px)),) * 2)
    return np.asarray(np.clip(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC) + 0.5, 0, 1))


def main() -> None:
    rng, counts = np.random.default_rng(0), Counter[tuple[str, str]]()
    for planes in real_fields():
        right, cells = analysed(planes)
        counts["None", "Right" if right else "Withheld"] += 1
        if right is None:
            continue
        dimmer, area = cells.select(
            (pl.col("nucleus_mean") / pl.col("nc_ratio").clip(1)).median(), pl.col("nucleus_area_px").median()
        ).row(0)
        for name, gain in PATCHES.items():
            for width in WIDTHS:
                added = gain * dimmer * patches(SIDE_PX, width * 2 * np.sqrt(area / np.pi), rng)
                given, _ = analysed(planes | {"protein": planes["protein"] + added})
                is_right = given and abs(given / right - 1) <= TOLERANCE
                counts[name, "Withheld" if given is None else "Right" if is_right else "Wrong"] += 1
    rows = ((name, *(counts[name, verdict] for verdict in VERDICTS)) for name in ("None", *PATCHES))
    publish_table("localization/patches", ("Patches, against the dimmer compartment", *VERDICTS), rows)


if __name__ == "__main__":
    main()
