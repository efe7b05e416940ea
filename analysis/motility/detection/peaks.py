"""From the proposer's map to head positions."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

STRIDE = 4  # working pixels to a cell of the map
MIN_LOGIT = -1.7
_WINDOW_SIGMA = 3.0
_REACH = 7
_MAX_SHIFT = 3.0
_SAME_HEAD = 6.0


@njit(cache=True, nogil=True, fastmath=True)
def find_heads(
    logits: NDArray[np.float32], frame: NDArray[np.uint8], level: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Give (x, y, logit) for each peak of the map, moved onto the head's centre of brightness.

    `frame` is the working frame, and `level` its background at half size.
    """
    rows, columns = logits.shape
    found = np.empty((rows * columns // 2 + 1, 3), np.float32)
    count = 0
    for row in range(rows):
        up, down = max(row - 1, 0), min(row + 1, rows - 1)
        for column in range(columns):
            peak = logits[row, column]
            if peak < MIN_LOGIT:
                continue
            left, right = max(column - 1, 0), min(column + 1, columns - 1)
            highest = True
            for r in range(up, down + 1):
                for c in range(left, right + 1):
                    earlier = r < row or (r == row and c < column)
                    if logits[r, c] > peak or (earlier and logits[r, c] == peak):
                        highest = False
            if not highest:
                continue
            x = STRIDE * (column + 0.5 + _vertex(logits[row, left], peak, logits[row, right])) - 0.5
            y = STRIDE * (row + 0.5 + _vertex(logits[up, column], peak, logits[down, column])) - 0.5
            x, y = _centre(frame, level, x, y)
            slot = count
            for other in range(count - 1, -1, -1):
                if found[other, 1] < y - 4 * _SAME_HEAD:
                    break
                if (found[other, 0] - x) ** 2 + (found[other, 1] - y) ** 2 < _SAME_HEAD**2:
                    slot = other
            if slot == count or peak > found[slot, 2]:
                found[slot, 0], found[slot, 1], found[slot, 2] = x, y, peak
            count += slot == count
    return found[:count].copy()


@njit(cache=True, nogil=True, fastmath=True)
def _vertex(before: float, peak: float, after: float) -> float:
    return 0.5 * (after - before) / max(2 * peak - before - after, 1e-6)


@njit(cache=True, nogil=True, fastmath=True)
def _centre(
    frame: NDArray[np.uint8], level: NDArray[np.float32], x0: float, y0: float
) -> tuple[float, float]:
    """Mean shift on squared contrast. The map alone would add the jitter of its grid to every path."""
    height, width = frame.shape
    x0, y0 = min(max(x0, 0.0), width - 1.0), min(max(y0, 0.0), height - 1.0)
    floor = level[min(int(y0) // 2, level.shape[0] - 1), min(int(x0) // 2, level.shape[1] - 1)]
    across = np.empty(2 * _REACH + 2)
    x, y = x0, y0
    for _ in range(4):
        left, right = max(int(x) - _REACH, 0), min(int(x) + _REACH + 2, width)
        for column in range(left, right):
            across[column - left] = np.exp(-0.5 * ((column - x) / _WINDOW_SIGMA) ** 2)
        mass = sum_x = sum_y = 0.0
        for row in range(max(int(y) - _REACH, 0), min(int(y) + _REACH + 2, height)):
            row_mass = row_x = 0.0
            for column in range(left, right):
                weight = max(frame[row, column] - floor, 0.0) ** 2 * across[column - left]
                row_mass += weight
                row_x += weight * column
            down = np.exp(-0.5 * ((row - y) / _WINDOW_SIGMA) ** 2)
            mass += down * row_mass
            sum_x += down * row_x
            sum_y += down * row_mass * row
        if mass <= 0:
            break
        x, y = sum_x / mass, sum_y / mass
        # Beside something brighter, the mean would slide off the head.
        held = _MAX_SHIFT / max(np.hypot(x - x0, y - y0), _MAX_SHIFT)
        x, y = x0 + (x - x0) * held, y0 + (y - y0) * held
    return x, y
