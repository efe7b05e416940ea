"""A generated slide that is tissue from edge to edge: CoNSeP's crowded tiles, shuffled and turned."""

from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import polars as pl
import tifffile

from benchmarks.histology.data import consep_rows

TILE_PX = 512
UM_PER_PX = 250 / TILE_PX
TILE_MM2 = 0.0625
MIN_NUCLEI = 500


def write_mosaic(path: Path, tiles_across: int) -> Path:
    """A tiled JPEG TIFF at about 20x, with no pyramid to help."""
    tiles = []
    for row in consep_rows():
        if len(pl.read_csv(row["points"])) >= MIN_NUCLEI:
            rgb = np.asarray(cv2.imread(row["image"], cv2.IMREAD_COLOR_RGB))
            rgb = cv2.resize(rgb, (TILE_PX, TILE_PX), interpolation=cv2.INTER_AREA)
            tiles += [imagecodecs.jpeg8_encode(np.rot90(rgb, turns).copy(), 85) for turns in range(4)]
    order = np.random.default_rng(0).permutation(tiles_across**2) % len(tiles)
    side = tiles_across * TILE_PX
    tifffile.imwrite(
        path,
        (bytes(tiles[index]) for index in order),
        shape=(side, side, 3),
        dtype=np.uint8,
        tile=(TILE_PX, TILE_PX),
        compression="jpeg",
        resolution=(1e4 / UM_PER_PX, 1e4 / UM_PER_PX),
        resolutionunit="CENTIMETER",
    )
    return path
