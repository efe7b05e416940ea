"""From the detector's heatmap to head positions."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

STRIDE = 4  # working pixels to a cell of the map
MIN_LOGIT = -0.5
_WINDOW_SIGMA = 3.0
_RATIO_STEP = float(np.exp(-1 / _WINDOW_SIGMA**2))
_SIDE = 16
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
    scratch = np.empty((_SIDE + 2, _SIDE), np.float32)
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
            x, y = _centre(frame, level, x, y, scratch)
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
    frame: NDArray[np.uint8], level: NDArray[np.float32], x0: float, y0: float, scratch: NDArray[np.float32]
) -> tuple[float, float]:
    """Mean shift on squared contrast. The map alone would add the jitter of its grid to every path."""
    height, width = frame.shape
    x0, y0 = min(max(x0, 0.0), width - 1.0), min(max(y0, 0.0), height - 1.0)
    floor = level[min(int(y0) // 2, level.shape[0] - 1), min(int(x0) // 2, level.shape[1] - 1)]
    left, top = int(x0) - _SIDE // 2 + 1, int(y0) - _SIDE // 2 + 1
    squares, bells = scratch[:_SIDE], scratch[_SIDE:]
    for row in range(_SIDE):
        for column in range(_SIDE):
            inside = 0 <= top + row < height and 0 <= left + column < width
            squares[row, column] = (
                max(np.float32(frame[top + row, left + column]) - floor, np.float32(0)) ** 2 if inside else 0
            )
    x, y = x0, y0
    for _ in range(4):
        _fill_bell(bells[0], x - left)
        _fill_bell(bells[1], y - top)
        mass = sum_x = sum_y = np.float32(0)
        for row in range(_SIDE):
            for column in range(_SIDE):
                weight = squares[row, column] * bells[0, column] * bells[1, row]
                mass += weight
                sum_x += weight * np.float32(column)
                sum_y += weight * np.float32(row)
        if mass <= 0:
            break
        x, y = left + float(sum_x / mass), top + float(sum_y / mass)
        # Beside something brighter, the mean would slide off the head.
        held = _MAX_SHIFT / max(np.sqrt((x - x0) ** 2 + (y - y0) ** 2), _MAX_SHIFT)
        x, y = x0 + (x - x0) * held, y0 + (y - y0) * held
    return x, y


@njit(cache=True, nogil=True, fastmath=True)
def _fill_bell(bell: NDArray[np.float32], centre: float) -> None:
    """A Gaussian, to any scale. The ratio of one value to the last falls evenly, which saves on exp."""
    value, ratio = 1.0, np.exp((centre - 0.5) / _WINDOW_SIGMA**2)
    for index in range(_SIDE):
        bell[index] = value
        value, ratio = value * ratio, ratio * _RATIO_STEP
