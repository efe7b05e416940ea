"""How well two methods agree on the same samples (Bland and Altman, 1999)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from analysis.stats.intervals import Z_95

MIN_SUBJECTS = 3


@dataclass(frozen=True)
class Agreement:
    subjects: int
    bias: float  # the mean difference
    bias_interval: tuple[float, float]  # 95%
    limits: tuple[float, float]  # 95% of single samples' differences lie between these
    limits_reach: float  # half the width of each limit's own 95% interval


def bland_altman(differences: NDArray[np.float64], subjects: NDArray[np.integer]) -> Agreement | None:
    """From each sample's difference and subject number. None for under MIN_SUBJECTS.

    Each subject weighs the same, and the spread among one subject's samples still widens the limits
    (Zou, 2013).
    """
    _, which, counts = np.unique(subjects, return_inverse=True, return_counts=True)
    if (n := len(counts)) < MIN_SUBJECTS:
        return None
    means = np.bincount(which, differences) / counts
    bias, between = float(means.mean()), float(means.var(ddof=1))
    within = float(((differences - means[which]) ** 2).sum()) / max(len(differences) - n, 1)
    sd = math.sqrt(between + (1 - float((1 / counts).mean())) * within)
    t = float(stdtrit(n - 1, 0.975))
    reach = t * math.sqrt(between / n)
    return Agreement(
        n,
        bias,
        (bias - reach, bias + reach),
        (bias - Z_95 * sd, bias + Z_95 * sd),
        limits_reach=t * sd * math.sqrt(1 / n + Z_95**2 / (2 * (n - 1))),
    )
