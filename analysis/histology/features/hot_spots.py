"""The fields of an image that hold the most inflammatory nuclei."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

STEP_UM, FIELD_STEPS = 25, 8
FIELD_UM = STEP_UM * FIELD_STEPS
FIELD_MM2 = (FIELD_UM / 1000) ** 2


class HotSpot(NamedTuple):
    nuclei: int
    middle: int  # the index of the nucleus nearest to its centre


def spots_among(places_um: NDArray[Any], most: int) -> list[HotSpot]:
    """Of nuclei at `places_um` (n, 2): the fullest squares of FIELD_UM that do not overlap, fullest first."""
    if not len(places_um):
        return []
    origin = places_um.min(0) // STEP_UM
    cells = (places_um // STEP_UM - origin).astype(np.intp)
    # A summed-area table, with room for a field at every cell.
    sums = np.zeros(cells.max(0) + 1 + FIELD_STEPS, np.int32)
    np.add.at(sums, tuple(cells.T + 1), 1)
    sums, n = sums.cumsum(0, np.int32).cumsum(1, np.int32), FIELD_STEPS
    counts = sums[n:, n:] - sums[:-n, n:] - sums[n:, :-n] + sums[:-n, :-n]
    spots: list[HotSpot] = []
    while len(spots) < most and counts.any():
        x, y = corner = np.array(np.unravel_index(counts.argmax(), counts.shape))
        inside = np.flatnonzero(((cells >= corner) & (cells < corner + n)).all(1))
        off_centre = np.hypot(*(places_um[inside] - places_um[inside].mean(0)).T)
        spots.append(HotSpot(len(inside), int(inside[off_centre.argmin()])))
        counts[max(x - n + 1, 0) : x + n, max(y - n + 1, 0) : y + n] = 0
    return spots
