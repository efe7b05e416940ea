"""Connected patches of pixels that differ from the background."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.core.arrays import Floats, Integers
from analysis.io.video.frames import Frame

_MOST_COVERED = 0.3  # past this, it is the whole picture that has changed

Pixels = NDArray[np.int32]


@dataclass(frozen=True)
class Blobs:
    pixels: Pixels  # (x, y), one blob after another
    bounds: Integers

    def shapes(self) -> Floats:
        """Each blob's area, length and width."""
        shapes = np.zeros((len(self.bounds) - 1, 3))
        for n, shape in enumerate(shapes):
            own = self.pixels[self.bounds[n] : self.bounds[n + 1]]
            x, y, angle, _, across = moments(own, np.ones(len(own)))
            shape[:] = len(own), np.ptp((own - (x, y)) @ (np.cos(angle), np.sin(angle))) + 1, 4 * across
        return shapes


def find_blobs(difference: Frame, limits: Frame, core: float, least_area: float) -> Blobs:
    """Those that somewhere reach `core` times their limit."""
    mask = np.asarray(cv2.compare(difference, limits, cv2.CMP_GT), np.uint8)
    count = cv2.countNonZero(mask)
    if not 0 < count < _MOST_COVERED * mask.size:
        return Blobs(np.empty((0, 2), np.int32), np.zeros(1, np.int64))
    seeds = np.asarray(cv2.findNonZero(mask), np.int32).reshape(-1, 2)
    return Blobs(*_flood(mask, seeds, difference, limits, core, float(least_area)))


@njit(cache=True, nogil=True)
def _flood(
    mask: Frame, seeds: Pixels, difference: Frame, limits: Frame, core: float, least_area: float
) -> tuple[Pixels, Integers]:
    pixels, bounds = np.empty_like(seeds), np.zeros(len(seeds) + 1, np.int64)
    height, width = mask.shape
    count = 0
    for seed in range(len(seeds)):
        if not mask[seeds[seed, 1], seeds[seed, 0]]:
            continue
        start = bounds[count]
        x, y = seeds[seed, 0], seeds[seed, 1]
        pixels[start, 0], pixels[start, 1], mask[y, x] = x, y, 0
        done, end, strong = start, start + 1, False
        while done < end:
            x, y = pixels[done, 0], pixels[done, 1]
            strong |= difference[y, x] >= core * limits[y, x]
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    if mask[row, column]:
                        pixels[end, 0], pixels[end, 1], mask[row, column] = column, row, 0
                        end += 1
            done += 1
        if strong and end - start >= least_area:
            count += 1
            bounds[count] = end
    return pixels[: bounds[count]], bounds[: count + 1]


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
