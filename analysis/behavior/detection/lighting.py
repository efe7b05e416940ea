"""Changes of the light: a camera's exposure, flicker, and the broad shadow of someone who walks by."""

from collections.abc import Sequence

import cv2
import numpy as np
from numba import njit

from analysis.core.arrays import Singles
from analysis.io.video.frames import Frame

_MOST_CELLS, _LEAST_CELLS, _CELL_SIDE = 20, 5, 12  # along each side; and px
_WINDOW = 5  # cells, whose median is one's gain
_MOST_LOCAL = 1.33  # times the whole picture's gain, so that a large animal is not taken for a shadow
_BLACK_LEVEL = 4.0  # grey levels, which steady the ratio of two dark pixels
_NEGLIGIBLE = 0.025


def local_gain(frame: Frame, reference: Frame) -> Singles:
    """(rows, columns) of cells: by how much to multiply `frame` there, to light it as `reference` is."""
    return np.asarray(cv2.medianBlur(_ratios(frame, reference), _WINDOW), np.float32)


def evenly_lit(frames: Sequence[Frame]) -> list[Frame]:
    """Each under the light of the one of middle brightness."""
    reference = sorted(frames, key=lambda frame: float(frame[::8, ::8].mean()))[len(frames) // 2]
    lit = []
    for frame in frames:
        gain = local_gain(frame, reference)
        if np.abs(gain - 1).max() > _NEGLIGIBLE:
            frame = np.asarray(
                cv2.multiply(frame, cv2.resize(gain, frame.shape[::-1]), dtype=cv2.CV_8U), np.uint8
            )
        lit.append(frame)
    return lit


@njit(cache=True, nogil=True)
def _ratios(frame: Frame, reference: Frame) -> Singles:
    """At the middle of each cell, near the whole picture's."""
    height, width = frame.shape
    rows = min(max(height // _CELL_SIDE, _LEAST_CELLS), _MOST_CELLS)
    columns = min(max(width // _CELL_SIDE, _LEAST_CELLS), _MOST_CELLS)
    ratios, counts = np.empty((rows, columns), np.float32), np.zeros(256, np.int64)
    for row in range(rows):
        for column in range(columns):
            y, x = int((row + 0.5) * height / rows), int((column + 0.5) * width / columns)
            ratios[row, column] = (reference[y, x] + _BLACK_LEVEL) / (frame[y, x] + _BLACK_LEVEL)
            counts[min(int(32 * ratios[row, column] + 0.5), 255)] += 1
    middle, below = 0, counts[0]
    while 2 * below < ratios.size:
        middle, below = middle + 1, below + counts[middle + 1]
    for row in range(rows):
        for column in range(columns):
            ratios[row, column] = min(
                max(ratios[row, column], middle / 32 / _MOST_LOCAL), middle / 32 * _MOST_LOCAL
            )
    return ratios
