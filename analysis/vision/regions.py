"""Growing numbered seeds over an image, and taking the result to another size."""

from typing import Any

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

MAX_SWEEPS = 8


def resized(image: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Averaged where it shrinks and interpolated where it grows. `shape` is (rows, columns)."""
    if image.dtype not in (np.uint8, np.uint16):
        image = image.astype(np.float32, copy=False)
    # Halving has a fast path of its own. In whole numbers it rounds, so the last one is left to floats.
    while image.shape[0] >= 4 * shape[0] and image.shape[1] >= 4 * shape[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA)
    method = cv2.INTER_AREA if shape[0] < image.shape[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image.astype(np.float32, copy=False), shape[1::-1], interpolation=method))


def grow(seeds: NDArray[Any], cost: NDArray[Any], reach: float = np.inf) -> NDArray[np.int32]:
    """Give each pixel the id of the seed that is cheapest to walk to, if that costs under `reach`.

    A step costs its length times the `cost` of the pixel that it enters; an infinite cost is a wall.
    """
    ids = np.pad(seeds.astype(np.int32, copy=False), 1)
    paid = np.where(ids > 0, np.float32(0), np.float32(reach))
    _sweep(ids, paid, np.pad(cost.astype(np.float32, copy=False), 1))
    return np.ascontiguousarray(ids[1:-1, 1:-1])


@njit(cache=True, nogil=True)
def _sweep(ids: NDArray[Any], paid: NDArray[Any], cost: NDArray[Any]) -> None:
    height, width = ids.shape
    for sweep in range(MAX_SWEEPS):
        step, changed = 1 - 2 * (sweep % 2), False
        for row in range(1, height - 1):
            y = row if step > 0 else height - 1 - row
            for column in range(1, width - 1):
                x = column if step > 0 else width - 1 - column
                best, owner, straight = paid[y, x], 0, cost[y, x]
                if best == 0 or straight == np.inf:  # a seed, or a wall
                    continue
                diagonal = straight * np.float32(1.4142)
                if paid[y - step, x] + straight < best:
                    best, owner = paid[y - step, x] + straight, ids[y - step, x]
                if paid[y - step, x - 1] + diagonal < best:
                    best, owner = paid[y - step, x - 1] + diagonal, ids[y - step, x - 1]
                if paid[y - step, x + 1] + diagonal < best:
                    best, owner = paid[y - step, x + 1] + diagonal, ids[y - step, x + 1]
                if paid[y, x - step] + straight < best:
                    best, owner = paid[y, x - step] + straight, ids[y, x - step]
                if owner:
                    changed |= owner != ids[y, x]
                    paid[y, x], ids[y, x] = best, owner
        if sweep and not changed:
            return


def resized_ids(ids: NDArray[Any], level: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.int32]:
    """An instance mask at another size, without steps. Its outer edges lie where `level` crosses 0."""
    result = np.zeros(shape, np.int32)
    _resample(np.ascontiguousarray(ids, np.int32), np.ascontiguousarray(level, np.float32), result)
    return result


@njit(cache=True, nogil=True)
def _resample(ids: NDArray[Any], level: NDArray[Any], result: NDArray[Any]) -> None:
    height, width = ids.shape
    lefts, acrosses = np.empty(result.shape[1], np.int64), np.empty(result.shape[1])
    for x in range(result.shape[1]):
        place = min(max((x + 0.5) * width / result.shape[1] - 0.5, 0.0), width - 1.0)
        lefts[x], acrosses[x] = int(place), place - int(place)
    for y in range(result.shape[0]):
        place = min(max((y + 0.5) * height / result.shape[0] - 0.5, 0.0), height - 1.0)
        top, bottom, down = int(place), min(int(place) + 1, height - 1), place - int(place)
        for x in range(result.shape[1]):
            left, right, across = lefts[x], min(lefts[x] + 1, width - 1), acrosses[x]
            near = (ids[top, left], ids[top, right], ids[bottom, left], ids[bottom, right])
            if near[0] == near[1] and near[0] == near[2] and near[0] == near[3]:
                if near[0]:
                    result[y, x] = near[0]
                continue
            weights = ((1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across)
            levels = (level[top, left], level[top, right], level[bottom, left], level[bottom, right])
            inside = most = 0.0
            owner = 0
            for corner in range(4):
                inside += weights[corner] * (abs(levels[corner]) if near[corner] else -abs(levels[corner]))
                votes = 0.0
                for other in range(4):
                    votes += weights[other] * (near[other] == near[corner])
                if near[corner] and votes > most:
                    most, owner = votes, near[corner]
            if inside > 0:
                result[y, x] = owner
