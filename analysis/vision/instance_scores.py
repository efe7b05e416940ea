"""Scores for found objects against true ones, as HoVer-Net (Graham et al., 2019) defines them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def pair_centres(true: NDArray[Any], found: NDArray[Any], radius: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Indices of the pairs. All centres are paired first and cut after; cutting first would flatter."""
    distances = cdist(true, found)
    rows, columns = linear_sum_assignment(distances)
    close = distances[rows, columns] <= radius
    return rows[close], columns[close]


def count_close_pairs(true: NDArray[Any], found: NDArray[Any], radius: float) -> int:
    """The most one-to-one pairs within `radius`: steadier than `pair_centres`, and not comparable with it."""
    close = cdist(true, found) <= radius
    return int(close[linear_sum_assignment(close, maximize=True)].sum())


def matched_overlaps(true: NDArray[Any], found: NDArray[Any]) -> NDArray[Any]:
    """The intersection over union of each pair of objects in two masks where it is over a half."""
    both = (true > 0) & (found > 0)
    base = int(found.max()) + 1
    pairs, shared = np.unique(true[both].astype(np.int64) * base + found[both], return_counts=True)
    union = np.bincount(true.ravel())[pairs // base] + np.bincount(found.ravel())[pairs % base] - shared
    return np.asarray((shared / union)[2 * shared > union])
