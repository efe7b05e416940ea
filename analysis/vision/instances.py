"""From a network's maps to separate objects, and between instance masks and outlines.

An outline is VERTICES points (x, y), evenly spaced, where a pixel's centre has whole coordinates.
"""

from typing import Any

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.vision.outlines import VERTICES, even_outlines


def find_peaks(heat: NDArray[Any], threshold: float, radius: int) -> NDArray[np.intp]:
    """The (x, y) of pixels above the threshold that are the highest within `radius`."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    y, x = np.divmod(np.flatnonzero((heat > threshold) & (heat >= cv2.dilate(heat, disc))), heat.shape[1])
    return np.column_stack([x, y])


@njit(cache=True, nogil=True)
def summits_of(
    heat: NDArray[Any], peaks: NDArray[Any], reach: int, min_saddles: NDArray[Any]
) -> NDArray[Any]:
    """For each of `find_peaks`' peaks, the index of the highest one on its ridge.

    Two within `reach` share a ridge if the line between them keeps over a share of the lower one's heat: the
    larger of their `min_saddles`.
    """
    summits = np.arange(len(peaks))

    def summit(index: int) -> int:
        while summits[index] != index:
            index = summits[index]
        return index

    def heat_at(index: int) -> float:
        return float(heat[peaks[index, 1], peaks[index, 0]])

    for first in range(len(peaks)):
        for second in range(first + 1, len(peaks)):
            x, y = peaks[first, 0], peaks[first, 1]
            across, down = peaks[second, 0] - x, peaks[second, 1] - y
            if down > reach:  # they come row by row
                break
            if across**2 + down**2 > reach**2:
                continue
            lower = saddle = min(heat_at(first), heat_at(second))
            steps = max(abs(across), down)
            for step in range(1, steps):
                saddle = min(saddle, heat[y + round(down * step / steps), x + round(across * step / steps)])
            if saddle > max(min_saddles[first], min_saddles[second]) * lower:
                one, other = summit(first), summit(second)
                summits[one] = summits[other] = one if heat_at(one) >= heat_at(other) else other
    for index in range(len(peaks)):
        summits[index] = summit(index)
    return summits


@njit(cache=True, nogil=True)
def gather_votes(
    inside: NDArray[Any], offsets: NDArray[Any], seeds: NDArray[Any], reach: int
) -> NDArray[Any]:
    """Give each pixel with `inside` over 0 to the seed nearest to where its offset (2, h, w) points.

    Ids are 1 + the seed's index; a pixel that points further than `reach` from every seed has none.
    """
    height, width = inside.shape
    nearest = np.zeros((height, width), np.int32)
    distance = np.full((height, width), np.float32(reach * reach))
    for index in range(len(seeds)):
        seed_x, seed_y = seeds[index, 0], seeds[index, 1]
        for y in range(max(0, int(seed_y) - reach), min(height, int(seed_y) + reach + 2)):
            for x in range(max(0, int(seed_x) - reach), min(width, int(seed_x) + reach + 2)):
                squared = (x - seed_x) ** 2 + (y - seed_y) ** 2
                if squared < distance[y, x]:
                    distance[y, x], nearest[y, x] = squared, index + 1
    ids = np.zeros((height, width), np.int32)
    for y in range(height):
        for x in range(width):
            if inside[y, x] > 0:
                to_x = min(max(int(x + offsets[0, y, x] + 0.5), 0), width - 1)
                to_y = min(max(int(y + offsets[1, y, x] + 0.5), 0), height - 1)
                ids[y, x] = nearest[to_y, to_x]
    return ids


def trace_outlines(ids: NDArray[Any], count: int, inside: NDArray[Any] | None = None) -> NDArray[np.float32]:
    """The outline of the largest piece of each of the ids 1 to `count`; NaN for an id that has no pixels.

    With `inside`, an edge against the background lies where that map crosses 0, between pixels.
    """
    level = np.zeros((0, 0), np.float32) if inside is None else inside
    points, owners, starts = _trace(np.ascontiguousarray(ids, np.int32), level)
    pieces, areas = even_outlines(points, starts)
    outlines = np.full((count, VERTICES, 2), np.nan, np.float32)
    order = np.argsort(areas, kind="stable")  # the largest is written last; holes have negative areas
    outlines[owners[order] - 1] = pieces[order]
    return outlines


@njit(cache=True, nogil=True)
def _trace(ids: NDArray[Any], inside: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Walk clockwise along the pixel edges of every piece, and give one point on each edge."""
    height, width = ids.shape
    pixels = 0
    for value in ids.flat:
        pixels += value != 0
    points = np.empty((4 * pixels, 2), np.float32)
    owners, starts = np.empty(pixels, np.int32), np.zeros(pixels + 1, np.int64)
    walked = np.zeros((height, width), np.uint8)
    used = pieces = 0
    for top in range(height):
        for left in range(width):
            own = ids[top, left]
            if own == 0 or walked[top, left] or (top > 0 and ids[top - 1, left] == own):
                continue
            x, y, out_x, out_y = left, top, 0, -1
            while True:
                share, beyond_x, beyond_y = 0.5, x + out_x, y + out_y
                if inside.size and 0 <= beyond_x < width and 0 <= beyond_y < height:
                    here, beyond = inside[y, x], inside[beyond_y, beyond_x]
                    if beyond <= 0 < here:
                        share = here / (here - beyond)
                points[used, 0], points[used, 1] = x + share * out_x, y + share * out_y
                used += 1
                if out_y == -1:
                    walked[y, x] = 1
                ahead_x, ahead_y = x - out_y, y + out_x
                corner_x, corner_y = ahead_x + out_x, ahead_y + out_y
                if not (0 <= ahead_x < width and 0 <= ahead_y < height and ids[ahead_y, ahead_x] == own):
                    out_x, out_y = -out_y, out_x
                elif 0 <= corner_x < width and 0 <= corner_y < height and ids[corner_y, corner_x] == own:
                    x, y, out_x, out_y = corner_x, corner_y, out_y, -out_x
                else:
                    x, y = ahead_x, ahead_y
                if x == left and y == top and out_y == -1:
                    break
            owners[pieces], starts[pieces + 1] = own, used
            pieces += 1
    return points[:used], owners[:pieces], starts[: pieces + 1]


def paint_outlines(outlines: NDArray[Any], ids: NDArray[Any], shape: tuple[int, int]) -> NDArray[np.int32]:
    """A mask in which each pixel whose centre lies in an outline has its id; later outlines win."""
    mask = np.zeros(shape, np.int32)
    _paint(np.ascontiguousarray(outlines, np.float32), np.ascontiguousarray(ids, np.int32), mask)
    return mask


@njit(cache=True, nogil=True)
def _paint(outlines: NDArray[Any], ids: NDArray[Any], mask: NDArray[Any]) -> None:
    height, width = mask.shape
    vertices = outlines.shape[1]
    crossings = np.empty(vertices, np.float32)
    for index in range(len(outlines)):
        outline = outlines[index]
        low = high = outline[0, 1]
        for vertex in range(vertices):
            low, high = min(low, outline[vertex, 1]), max(high, outline[vertex, 1])
        for y in range(max(0, int(low)), min(height, int(high) + 1)):
            found = 0
            for vertex in range(vertices):
                x0, y0 = outline[vertex - 1, 0], outline[vertex - 1, 1]
                x1, y1 = outline[vertex, 0], outline[vertex, 1]
                if (y0 <= y) != (y1 <= y):
                    crossing, place = x0 + (y - y0) * (x1 - x0) / (y1 - y0), found
                    while place and crossings[place - 1] > crossing:
                        crossings[place] = crossings[place - 1]
                        place -= 1
                    crossings[place] = crossing
                    found += 1
            for pair in range(0, found, 2):
                first, last = int(np.ceil(crossings[pair])), int(np.ceil(crossings[pair + 1]))
                for x in range(max(0, first), min(width, last)):
                    mask[y, x] = ids[index]
