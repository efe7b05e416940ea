"""What every slide format comes down to: levels that give RGB pixels on white."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from analysis.io.images.formats import check_decodable

CACHED_PIXELS = 24_000_000

Rgb = NDArray[np.uint8]


class Level(Protocol):
    width: int
    height: int

    def read(self, x: int, y: int, width: int, height: int) -> Rgb:
        """Pixels of this level; white where nothing was scanned. Safe from several threads."""

    def release(self) -> None:
        """Free what reading holds. The level can still be read afterwards."""


@dataclass(frozen=True)
class Contents:
    kind: str
    levels: list[Level]
    um_per_px: float | None = None
    origin: tuple[int, int] = (0, 0)  # the corner of the scanned area, from which QuPath counts
    other_images: int = 0  # further scenes or planes, which are not read


class TiledLevel:
    """A level from a function of (column, row) that decodes one tile, or gives None for a missing one."""

    def __init__(
        self, size: tuple[int, int], tile: tuple[int, int], decode: Callable[[int, int], Rgb | None]
    ) -> None:
        if min(*size, *tile) < 1:
            raise ValueError("empty level")
        check_decodable(*tile)
        self.width, self.height = size
        self._tile = tile
        self._decode = lru_cache(max(1, CACHED_PIXELS // (tile[0] * tile[1])))(decode)
        # An image in one piece is decoded once, however many threads ask for it.
        self._lock = threading.Lock() if tile == size else None

    def read(self, x: int, y: int, width: int, height: int) -> Rgb:
        pixels = np.full((height, width, 3), 255, np.uint8)
        tile_width, tile_height = self._tile
        right, bottom = min(x + width, self.width), min(y + height, self.height)
        for top in range(max(y, 0) // tile_height * tile_height, bottom, tile_height):
            for left in range(max(x, 0) // tile_width * tile_width, right, tile_width):
                tile = self._decoded(left // tile_width, top // tile_height)
                if tile is not None:
                    x0, y0 = max(x, left), max(y, top)
                    part = tile[y0 - top : bottom - top, x0 - left : right - left]
                    pixels[y0 - y : y0 - y + part.shape[0], x0 - x : x0 - x + part.shape[1]] = part
        return pixels

    def _decoded(self, column: int, row: int) -> Rgb | None:
        if self._lock is None:
            return self._decode(column, row)
        with self._lock:
            return self._decode(column, row)

    def release(self) -> None:
        self._decode.cache_clear()


def as_rgb(pixels: NDArray[Any], white: int | None = None) -> Rgb:
    """Grey or colour, with or without alpha, as 8-bit RGB on white. `white` is the largest sample value."""
    pixels = pixels.reshape(*pixels.shape[:2], -1)
    if pixels.dtype != np.uint8:
        white = white or 2 ** max(1, int(pixels.max()).bit_length()) - 1
        pixels = np.clip(pixels * np.float32(255 / white) + 0.5, 0, 255).astype(np.uint8)
    if pixels.shape[2] in (2, 4):
        colour, alpha = pixels[..., :-1], pixels[..., -1:]
        pixels = colour if alpha.min() == 255 else 255 - ((255 - colour) * alpha.astype(np.uint16) // 255)
    return np.broadcast_to(pixels[..., :3].astype(np.uint8, copy=False), (*pixels.shape[:2], 3))
