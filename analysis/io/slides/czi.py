"""Zeiss CZI slides, through their maker's library. The label is an attachment, which is not read."""

import math
import threading
from functools import cached_property
from pathlib import Path

from defusedxml import ElementTree
from pylibCZIrw import czi

from analysis.io.images.pixel_size import czi_pixel_size
from analysis.io.slides.levels import Contents, Level, Rgb, TiledLevel, as_rgb

# The library reduces by picking pixels, which is good enough for an overview and not for nuclei.
SHRINKS = (1, 4)
TILE_PX = 1024


def open_czi(path: Path) -> Contents:
    """All scenes together, as they lie on the glass, in the first channel and focal plane."""
    with czi.open_czi(str(path)) as file:
        metadata, box = (
            ElementTree.fromstring(file.raw_metadata or "<none/>"),
            file.total_bounding_rectangle_no_pyramid,
        )
        planes = math.prod(
            end - start for axis, (start, end) in file.total_bounding_box.items() if axis not in "XY"
        )
    bits = int(metadata.findtext("Metadata/Information/Image/ComponentBitCount") or 16)
    levels: list[Level] = [_CziLevel(path, box, shrink, 2 ** min(bits, 16) - 1) for shrink in SHRINKS]
    return Contents("Zeiss CZI slide", levels, czi_pixel_size(metadata), other_images=planes - 1)


class _CziLevel(TiledLevel):
    def __init__(self, path: Path, box: czi.Rectangle, shrink: int, white: int) -> None:
        size = -(-box.w // shrink), -(-box.h // shrink)
        super().__init__(size, (min(TILE_PX, size[0]), min(TILE_PX, size[1])), self._read_tile)
        self._path, self._box, self._shrink, self._white = path, box, shrink, white
        self._reading = threading.Lock()

    @cached_property
    def _file(self) -> czi.CziReader:
        return czi.CziReader(str(self._path))

    def _read_tile(self, column: int, row: int) -> Rgb:
        width, height = (side * self._shrink for side in self._tile)
        area = self._box.x + column * width, self._box.y + row * height, width, height
        with self._reading:
            bgr = self._file.read(area, zoom=1 / self._shrink, background_pixel=(1.0, 1.0, 1.0))
        return as_rgb(bgr[..., ::-1], self._white)

    def release(self) -> None:
        super().release()
        if file := self.__dict__.pop("_file", None):
            file.close()
