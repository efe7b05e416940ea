"""Blobs: connected patches of pixels, and their shapes."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.core.arrays import Floats, Integers
from analysis.io.video.frames import Frame

LEAST_AREA = 6.0  # px²
X, Y, AREA, LENGTH, WIDTH, STRENGTH = range(6)  # the columns of `Blobs.table`
SHAPE = slice(AREA, None)  # those by which two blobs are alike or not


Pixels = NDArray[np.int32]


@dataclass(frozen=True)
class Blobs:
    pixels: Pixels  # (x, y), one blob after another
    bounds: Integers
    strengths: Floats  # each one's contrast, as a multiple of the limit

    def __len__(self) -> int:
        return len(self.strengths)

    def pixels_of(self, blob: int) -> Pixels:
        return self.pixels[self.bounds[blob] : self.bounds[blob + 1]]

    def with_blob(self, pixels: Pixels, strength: float) -> "Blobs":
        """With one more, whose pixels the others lose."""
        is_kept = ~np.isin(self.pixels.view(np.int64), np.ascontiguousarray(pixels).view(np.int64))[:, 0]
        bounds = np.cumulative_sum(is_kept, include_initial=True)[self.bounds]
        return Blobs(
            np.concatenate([self.pixels[is_kept], pixels]),
            np.unique(np.append(bounds, bounds[-1] + len(pixels))),
            np.append(self.strengths[np.diff(bounds) > 0], strength),
        )

    def table(self) -> Floats:
        """A row for each, in pixels."""
        return np.column_stack([shapes_of(self.pixels, self.bounds), self.strengths])


@njit(cache=True, nogil=True)
def components(mask: Frame, seeds: Pixels, min_area: float) -> tuple[Pixels, Integers]:
    """Of a mask whose pixels are all among `seeds`. It is left empty."""
    pixels, bounds = np.empty_like(seeds), np.zeros(len(seeds) + 1, np.int64)
    height, width = mask.shape
    count = 0
    for seed in range(len(seeds)):
        x, y = seeds[seed, 0], seeds[seed, 1]
        if not mask[y, x]:
            continue
        start = bounds[count]
        pixels[start, 0], pixels[start, 1], mask[y, x] = x, y, 0
        done, end = start, start + 1
        while done < end:
            x, y = pixels[done, 0], pixels[done, 1]
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    if mask[row, column]:
                        pixels[end, 0], pixels[end, 1], mask[row, column] = column, row, 0
                        end += 1
            done += 1
        if end - start >= min_area:
            count += 1
            bounds[count] = end
    return pixels[: bounds[count]], bounds[: count + 1]


@njit(cache=True, nogil=True)
def peak_of(pixels: Pixels, difference: Frame) -> int:
    """A blob's greatest difference from the background."""
    peak = 0
    for n in range(len(pixels)):
        peak = max(peak, difference[pixels[n, 1], pixels[n, 0]])
    return peak


@njit(cache=True, nogil=True)
def append_blob(pixels: Pixels, bounds: Integers, count: int, blob: Pixels) -> int:
    """Write `blob` after the first `count`, and give the new count."""
    for n in range(len(blob)):
        pixels[bounds[count] + n, 0], pixels[bounds[count] + n, 1] = blob[n, 0], blob[n, 1]
    bounds[count + 1] = bounds[count] + len(blob)
    return count + 1


@njit(cache=True, nogil=True)
def shapes_of(pixels: Pixels, bounds: Integers) -> Floats:
    """The columns of `Blobs.table` before the strength."""
    shapes = np.zeros((len(bounds) - 1, STRENGTH))
    for blob in range(len(shapes)):
        own, row = pixels[bounds[blob] : bounds[blob + 1]], shapes[blob]
        x, y, angle, _, across = moments(own, np.ones(len(own)))
        low = high = 0.0
        for n in range(len(own)):
            along = (own[n, 0] - x) * np.cos(angle) + (own[n, 1] - y) * np.sin(angle)
            low, high = min(low, along), max(high, along)
        row[X], row[Y], row[AREA], row[LENGTH], row[WIDTH] = x, y, len(own), high - low + 1, 4 * across
    return shapes


@njit(cache=True, nogil=True)
def moments(pixels: Pixels, weights: Floats) -> tuple[float, float, float, float, float]:
    """The centre, the long axis's angle, and the standard deviations along it and across."""
    total = sx = sy = xx = xy = yy = 1e-9
    for n in range(len(pixels)):
        x, y, w = pixels[n, 0] - pixels[0, 0], pixels[n, 1] - pixels[0, 1], weights[n]
        total, sx, sy = total + w, sx + w * x, sy + w * y
        xx, xy, yy = xx + w * x * x, xy + w * x * y, yy + w * y * y
    sx, sy = sx / total, sy / total
    xx, xy, yy = xx / total - sx**2, xy / total - sx * sy, yy / total - sy**2
    mean, excess = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)
    along, across = np.sqrt(mean + excess), np.sqrt(max(mean - excess, 1 / 12))
    return pixels[0, 0] + sx, pixels[0, 1] + sy, np.arctan2(2 * xy, xx - yy) / 2, along, across
