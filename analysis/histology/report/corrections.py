"""Where a reviewer can add a nucleus, and what corrections do to the downloads."""

import gzip
import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from analysis.core import colours
from analysis.core.extents import Extent
from analysis.core.result import Result, View
from analysis.histology.labels import LABELS

REACH_UM = 3  # the radius of a small nucleus
_NUCLEUS = re.compile(rb'"nucleus":(\d+)')


def extent_of(view: View) -> Extent:
    width, height = view.settings["size"]
    return Extent((0, 0, width, height), reach=REACH_UM / view.settings["umPerPx"])


def correct_files(result: Result, changes: pl.DataFrame, folder: Path, out: Path) -> None:
    """An added nucleus has no outline, so it is in the table and not in the mask or the GeoJSON."""
    from analysis.io.tables.corrected import correct_table

    correct_table(folder / "nuclei.csv", out / "nuclei.csv", changes, ["source", "nucleus"], "type")
    for (image,), nuclei in changes.drop_nulls("nucleus").group_by("source"):
        mask, outlines = f"masks/{image}_nuclei.tif", f"masks/{image}_nuclei.geojson"
        if any(file.path == f"{outlines}.gz" for file in result.files):
            outlines += ".gz"
        (out / mask).parent.mkdir(parents=True, exist_ok=True)
        _correct_outlines(folder / outlines, out / outlines, nuclei)
        if (excluded := nuclei.filter("excluded")).height:
            _erase(folder / mask, out / mask, excluded, result.facts["sources"][image]["um_per_px"])


def _correct_outlines(source: Path, target: Path, nuclei: pl.DataFrame) -> None:
    """A slide's file takes hundreds of MB, so it is read by the line, each of which holds one nucleus."""
    excluded = set(nuclei.filter("excluded")["nucleus"])
    labels = dict(nuclei.select("nucleus", "label").iter_rows())
    classes = {one.value: {"name": one.value, "color": colours.rgb(one.colour)} for one in LABELS}
    opened: Any = partial(gzip.open, compresslevel=1) if source.suffix == ".gz" else open
    with opened(source, "rb") as lines, opened(target, "wb") as file:
        file.write(next(lines))
        separator = b""
        for line in lines:
            if (found := _NUCLEUS.search(line)) and (number := int(found[1])) not in excluded:
                line = line.rstrip(b",\n")
                if number in labels:
                    feature = json.loads(line)
                    feature["properties"]["classification"] = classes[labels[number]]
                    line = json.dumps(feature, separators=(",", ":")).encode()
                file.write(separator + line)
                separator = b",\n"
        file.write(b"\n]}\n")


def _erase(source: Path, target: Path, nuclei: pl.DataFrame, um_per_px: float) -> None:
    """Only the tiles beside these nuclei are decoded."""
    import numpy as np
    import tifffile

    from analysis.io.annotations.masks import MASK_TILE_PX, pack_mask_tile, write_mask

    homes = (nuclei.select("y", "x").to_numpy() // MASK_TILE_PX).astype(int).tolist()
    near = {(row + down - 1, column + right - 1) for row, column in homes for down, right in np.ndindex(3, 3)}
    with tifffile.TiffFile(source) as tiff:
        page = tiff.pages.first

        def corrected(packed: bytes | None, index: int) -> bytes:
            if packed and divmod(index, page.chunked[1]) not in near:
                return packed
            tile = np.array(page.decode(packed, index)[0])
            tile[np.isin(tile, nuclei["nucleus"])] = 0
            return pack_mask_tile(tile)

        segments = tiff.filehandle.read_segments(page.dataoffsets, page.databytecounts, sort=False)
        tiles = (corrected(*segment) for segment in segments)
        write_mask(target, (page.imagewidth, page.imagelength), page.dtype, tiles, um_per_px)
