"""Slides in TIFF containers: scanners' own kinds through OpenSlide, and all others through tifffile."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import openslide
import tifffile
from defusedxml import ElementTree

from analysis.core.errors import InputError
from analysis.io.images.pixel_size import (
    COARSEST_TAG_UM,
    ome_pixel_size,
    square_pixel,
    tag_pixel_size,
)
from analysis.io.slides.levels import Contents, Level, Rgb, TiledLevel, as_rgb

# Only kinds that lie wholly in one file: OpenSlide's others open whatever files their header names.
SCANNERS = {
    "aperio": "Aperio slide",
    "hamamatsu": "Hamamatsu slide",
    "leica": "Leica slide",
    "philips": "Philips slide",
    "ventana": "Ventana slide",
}
MAX_PAGES = 1000


def open_tiff(path: Path) -> Contents:
    vendor = openslide.OpenSlide.detect_format(path)
    return scanner_slide(path, SCANNERS[vendor]) if vendor in SCANNERS else _general_tiff(path)


class _ScannerLevel:
    def __init__(self, path: Path, slide: openslide.OpenSlide, index: int) -> None:
        self.width, self.height = slide.level_dimensions[index]
        self._path, self._index, self._downsample = path, index, slide.level_downsamples[index]

    @cached_property
    def _slide(self) -> openslide.OpenSlide:
        return openslide.OpenSlide(self._path)

    def read(self, x: int, y: int, width: int, height: int) -> Rgb:
        corner = round(x * self._downsample), round(y * self._downsample)
        return as_rgb(np.asarray(self._slide.read_region(corner, self._index, (width, height))))

    def release(self) -> None:
        if slide := self.__dict__.pop("_slide", None):
            slide.close()


def scanner_slide(path: Path, kind: str) -> Contents:
    """Through OpenSlide."""
    with openslide.OpenSlide(path) as slide:
        across, down, left, top = (
            float(slide.properties.get(f"openslide.{name}", 0))
            for name in ("mpp-x", "mpp-y", "bounds-x", "bounds-y")
        )
        levels: list[Level] = [_ScannerLevel(path, slide, index) for index in range(slide.level_count)]
    size = square_pixel(across, down)
    stated = size if size and (kind == SCANNERS["aperio"] or size < COARSEST_TAG_UM) else None
    return Contents(kind, levels, stated, (int(left), int(top)))


def _general_tiff(path: Path) -> Contents:
    # Pages are read directly, since tifffile's series follow OME headers to other files.
    with tifffile.TiffFile(path, is_ome=False) as tiff:
        pages = [page.aspage() for page in tiff.pages[:MAX_PAGES]]
        main = max(pages, key=lambda page: page.imagewidth * page.imagelength)
        alike = [page for page in pages if page.shape == main.shape]
        planes = alike if len(alike) == 3 and main.samplesperpixel == 1 else [main]
        is_ome = pages[0].description.rstrip().endswith("OME>")
        if main.subifds:
            reduced = list(zip(*([p.aspage() for p in plane.pages or []] for plane in planes), strict=False))
        else:
            reduced = [] if is_ome else [(page,) for page in pages if _is_reduced(page, main)]
        levels: list[Level] = [_level(path, level) for level in [planes, *reduced]]
        others = len(alike) - len(planes)
        if not is_ome:
            return Contents("TIFF image", levels, tag_pixel_size(tiff, main), other_images=others)
        size, scenes = _main_pixel_size(pages[0].description, main)
        return Contents("OME-TIFF slide", levels, size, other_images=max(others, scenes - 1))


def _is_reduced(page: tifffile.TiffPage, main: tifffile.TiffPage) -> bool:
    """Whether this is the same picture made smaller, and so not a label or an overview of the glass."""
    factor = main.imagewidth / page.imagewidth
    named = any(word in page.description.lower() for word in ("label", "macro"))
    same_shape = abs(main.imagelength / factor - page.imagelength) <= 2
    return page.is_tiled and main.is_tiled and factor > 1.5 and same_shape and not named


def _level(path: Path, planes: Sequence[tifffile.TiffPage]) -> TiledLevel:
    first = planes[0]
    if first.dtype is None or first.dtype.kind not in "ub" or first.imagedepth > 1:
        raise InputError("Its pixels are not 8- or 16-bit colours.", "Export it as an RGB image.")
    if first.photometric not in (1, 2, 3, 6) or (first.photometric == 6 and first.compression not in (6, 7)):
        raise InputError("Its colours are not RGB or grey.", "Export it as an RGB image.")
    size = first.imagewidth, first.imagelength
    palette = as_rgb(first.colormap.T[None])[0] if first.colormap is not None else None

    def colours(pixels: Any, white: int | None) -> Rgb:
        return as_rgb(pixels, white) if palette is None else palette[pixels[..., 0]]

    def whole(_column: int, _row: int) -> Rgb:
        for plane in planes:
            plane.parent.filehandle.open()
        try:
            samples = [plane.asarray(squeeze=False)[:, 0] for plane in planes]
        finally:
            first.parent.filehandle.close()
        return colours(np.concatenate([part for parts in samples for part in parts], axis=2), None)

    if not first.is_tiled:
        return TiledLevel(size, size, whole)
    across = math.ceil(size[0] / first.tilewidth)
    count = across * math.ceil(size[1] / first.tilelength)
    decoders = [(plane, plane.decode) for plane in planes]

    def tile(column: int, row: int) -> Rgb | None:
        samples = []
        with path.open("rb") as file:
            for plane, decode in decoders:
                for index in range(row * across + column, len(plane.dataoffsets), count):
                    if not plane.databytecounts[index]:
                        return None
                    file.seek(plane.dataoffsets[index])
                    data = file.read(plane.databytecounts[index])
                    if len(data) < plane.databytecounts[index]:
                        raise EOFError
                    samples.append(np.asarray(decode(data, index, jpegtables=plane.jpegtables)[0])[0])
        return colours(np.concatenate(samples, axis=2), 2**first.bitspersample - 1)

    return TiledLevel(size, (first.tilewidth, first.tilelength), tile)


def _main_pixel_size(description: str, main: tifffile.TiffPage) -> tuple[float | None, int]:
    """The main image's pixel size, and how many images share it: labels and overviews do not."""
    sizes, own = [], None
    for pixels in ElementTree.fromstring(description).iterfind(".//{*}Pixels"):
        size = ome_pixel_size(pixels)
        # Converters copy a print resolution into this header.
        sizes.append(size if size and size < COARSEST_TAG_UM else None)
        if own is None and pixels.get("SizeX") == str(main.imagewidth):
            own = sizes[-1]
    return own, sizes.count(own) if own else 1
