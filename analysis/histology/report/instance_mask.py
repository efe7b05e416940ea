"""The instance mask: writing it, and rewriting it as a reviewer corrected it."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import tifffile

from analysis.io.annotations.masks import MASK_TILE_PX, pack_mask_tile, write_mask
from analysis.vision.places import paint_balls
from analysis.vision.tiling import map_in_order

if TYPE_CHECKING:
    from analysis.histology.tiles.jobs import SegmentedImage


def export_mask(path: Path, image: "SegmentedImage", threads: int) -> None:
    """At the image's full size, with each nucleus's number as its id."""
    from analysis.vision.instances import paint_outlines  # correcting needs no compiler

    places, numbers = image.table.select("x", "y").to_numpy(), image.table["nucleus"].to_numpy()
    dtype = np.uint16 if numbers.max(initial=0) < 2**16 else np.uint32
    shape = (MASK_TILE_PX, MASK_TILE_PX)
    blank = pack_mask_tile(np.zeros(shape, dtype))
    # No vertex is further from its nucleus than this; reading the bits of the magnitude is the quick way.
    magnitudes = image.outlines.view(np.uint16) & 0x7FFF
    reach = magnitudes.max((1, 2), initial=0).view(np.float16).astype(float) + 1
    by_y = np.argsort(places[:, 1], kind="stable")
    sorted_y, furthest = places[by_y, 1], reach.max(initial=0)
    width, height = image.source.slide.size

    def row_of_tiles(top: int) -> list[bytes]:
        first, last = np.searchsorted(sorted_y, (top - furthest, top + MASK_TILE_PX + furthest))
        band = np.sort(by_y[first:last])
        x, tiles = places[band, 0], []
        for left in range(0, width, MASK_TILE_PX):
            rows = band[(x + reach[band] >= left) & (x - reach[band] < left + MASK_TILE_PX)]
            if len(rows):
                outlines = image.outlines[rows] + (places[rows] - (left, top))[:, None]
                tiles.append(pack_mask_tile(paint_outlines(outlines, numbers[rows], shape).astype(dtype)))
            else:
                tiles.append(blank)
        return tiles

    rows = map_in_order(row_of_tiles, range(0, height, MASK_TILE_PX), threads)
    write_mask(path, (width, height), dtype, (tile for row in rows for tile in row), image.source.um_per_px)


def correct_mask(
    source: Path, target: Path, nuclei: pl.DataFrame, um_per_px: float, radius_px: float
) -> None:
    """Only the tiles beside these nuclei are decoded. An added one is a disc of `radius_px`."""
    added = nuclei.filter("is_added")
    homes = (nuclei.select("y", "x").to_numpy() // MASK_TILE_PX).astype(int).tolist()
    near = {(row + down - 1, column + right - 1) for row, column in homes for down, right in np.ndindex(3, 3)}
    with tifffile.TiffFile(source) as tiff:
        page = tiff.pages.first
        dtype = np.promote_types(page.dtype or np.uint16, np.min_scalar_type(max(nuclei["nucleus"])))

        def corrected(packed: bytes | None, index: int) -> bytes:
            place = divmod(index, page.chunked[1])
            if packed and place not in near and dtype == page.dtype:
                return packed
            tile = np.array(page.decode(packed, index)[0], dtype).reshape(MASK_TILE_PX, MASK_TILE_PX)
            tile[np.isin(tile, nuclei["nucleus"])] = 0
            centres = added.select("y", "x").to_numpy() - MASK_TILE_PX * np.array(place)
            paint_balls(tile, centres, added["nucleus"], radius_px)
            return pack_mask_tile(tile)

        segments = tiff.filehandle.read_segments(page.dataoffsets, page.databytecounts, sort=False)
        tiles = (corrected(*segment) for segment in segments)
        write_mask(target, (page.imagewidth, page.imagelength), dtype, tiles, um_per_px)
