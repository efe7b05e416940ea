"""Dynamic time warping, for many pairs at once."""

import numpy as np

from analysis.core.arrays import Floats


def dtw(first: Floats, second: Floats) -> Floats:
    """The distances (n, m) between paths (n, points, 2) and (m, points, 2); x and y are warped apart."""
    a, b = first.transpose(1, 2, 0)[..., None], second.transpose(1, 2, 0)[:, :, None]
    # The infinite border makes every alignment start at both paths' first points.
    above = np.full((len(b) + 1, 2, len(first), len(second)), np.inf)
    above[0] = 0
    for point in a:
        row = np.abs(point - b)
        best_above = np.minimum(above[1:], above[:-1])
        above[0] = np.inf
        for column in range(len(b)):
            above[column + 1] = row[column] + np.minimum(best_above[column], above[column])
    return np.asarray(above[-1].sum(axis=0))
