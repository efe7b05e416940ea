"""Comparing tracks with another tracker's."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from analysis.behavior.tracking.tracks import Floats, lengths


def idf1(truth: Floats, found: Floats, radius: float) -> tuple[float, float]:
    """IDF1 (Ristani et al. 2016), and the share of the reference's positions that have the right identity."""
    together = (lengths(truth[:, :, None] - found[:, None]) <= radius).sum(0)
    right = together[linear_sum_assignment(together, maximize=True)].sum()
    true, given = (np.isfinite(places[..., 0]).sum() for places in (truth, found))
    return float(2 * right / (true + given)), float(right / true)
