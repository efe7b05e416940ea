"""95% intervals."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

Group = TypeVar("Group")

Z_95 = 1.959964


def wilson(successes: float, total: float) -> tuple[float, float]:
    """Wilson's score interval for a proportion, from 0 to 1."""
    if total <= 0:
        return 0.0, 1.0
    centre = successes + Z_95**2 / 2
    spread = Z_95 * math.sqrt(max(0.0, successes * (total - successes)) / total + Z_95**2 / 4)
    return max(0.0, (centre - spread) / (total + Z_95**2)), min(1.0, (centre + spread) / (total + Z_95**2))


def poisson(count: float) -> tuple[float, float]:
    """The score interval for the mean of a count."""
    centre, spread = count + Z_95**2 / 2, Z_95 * math.sqrt(count + Z_95**2 / 4)
    return max(0.0, centre - spread), centre + spread


def bootstrap(
    groups: Sequence[Group], statistic: Callable[[list[Group]], float], seed: int = 0, rounds: int = 1000
) -> tuple[float, float]:
    """A percentile interval from resampling whole groups, such as patients or images."""
    draws = np.random.default_rng(seed).integers(len(groups), size=(rounds, len(groups)))
    values = [statistic([groups[index] for index in draw]) for draw in draws]
    return percentile_interval(values)


def bootstrap_mean(values: Sequence[float]) -> tuple[float, float]:
    """Of the mean of one value for each group."""
    return bootstrap(values, lambda drawn: float(np.mean(drawn)))


def percentile_interval(draws: ArrayLike) -> tuple[float, float]:
    """The middle 95% of a statistic's resampled values, leaving out NaN."""
    low, high = np.nanpercentile(np.asarray(draws, float), [2.5, 97.5])
    return float(low), float(high)
