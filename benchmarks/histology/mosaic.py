"""A generated slide that is tissue from edge to edge: CoNSeP's crowded tiles, shuffled and turned."""

from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import polars as pl
import tifffile

from benchmarks.histology.data import consep_rows

TILE_PX, TILE_UM = 512, 250
TILE_MM2 = (TILE_UM / 1000) ** 2
MIN_NUCLEI = 500


def write_mosaic(path: Path, tiles_across: int, tile_px: int = TILE_PX) -> Path:
    """A tiled JPEG TIFF at about 20x unless `tile_px` says otherwise, with no pyramid to help."""
    tiles = []
    for row in consep_rows():
        if len(pl.read_csv(row["points"])) >= MIN_NUCLEI:
            rgb = np.asarray(cv2.imread(row["image"], cv2.IMREAD_COLOR_RGB))
            rgb = cv2.resize(rgb, (tile_px, tile_px), interpolation=cv2.INTER_AREA)
            tiles += [imagecodecs.jpeg8_encode(np.rot90(rgb, turns).copy(), 85) for turns in range(4)]
    order = np.random.default_rng(0).permutation(tiles_across**2) % len(tiles)
    side = tiles_across * tile_px
    tifffile.imwrite(
        path,
        (bytes(tiles[index]) for index in order),
        shape=(side, side, 3),
        dtype=np.uint8,
        tile=(tile_px, tile_px),
        compression="jpeg",
        resolution=(1e4 * tile_px / TILE_UM,) * 2,
        resolutionunit="CENTIMETER",
    )
    return path
