"""A group against its control, with each subject counted once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Values = NDArray[np.float64]
"""One for each subject, and NaN for a subject that has none."""

Range = Literal["percent", "positive", "any"]

_ROUNDING = 1e-12  # a spread this small against the mean is that of floating point


@dataclass(frozen=True)
class Mean:
    n: int
    value: float | None
    interval: tuple[float, float] | None  # 95%; needs two subjects that differ


@dataclass(frozen=True)
class Difference:
    """The group's mean less the control's. The rest needs two subjects a side, and some spread."""

    n: int
    n_control: int
    pairs: int  # subjects that are on both sides
    value: float | None = None
    interval: tuple[float, float] | None = None  # 95%
    effect_size: float | None = None  # Hedges' g
    p: float | None = None  # two-sided


def range_of(unit: str, values: Values) -> Range:
    """What a measurement can be, from its unit and all of a study's values."""
    if (values < 0).any():
        return "any"
    return "percent" if unit == "%" and not (values > 100).any() else "positive"


def mean_of(values: Values, limits: Range = "any") -> Mean:
    """Student's interval, cut at 0 for what cannot be negative.

    A percentage gets Wilson's interval at the sample size that its spread implies (Korn and Graubard,
    1998), which stays within 0 and 100 and leans away from the nearer end.
    """
    values = values[~np.isnan(values)]
    n, mean = len(values), float(values.mean()) if len(values) else None
    if mean is None or n < 2 or _is_flat(error := float(values.std(ddof=1)) / math.sqrt(n), mean):
        return Mean(n, mean, None)
    reach = float(stdtrit(n - 1, 0.975)) * error
    if limits == "percent":
        weight = reach**2 / (mean * (100 - mean))
        centre, half = mean + 50 * weight, math.hypot(reach, 50 * weight)
        low, high = (centre - half) / (1 + weight), (centre + half) / (1 + weight)
        # Wilson's is the narrower on the side of the nearer end, where few subjects leave it too narrow.
        return Mean(n, mean, (max(0.0, min(low, mean - reach)), min(100.0, max(high, mean + reach))))
    return Mean(n, mean, (max(mean - reach, 0.0 if limits == "positive" else -math.inf), mean + reach))


def difference_of(group: Values, control: Values, limits: Range = "any") -> Difference:
    """Both arrays have a place for every subject, so that one who is on both sides pairs up.

    This is the t-test for partly overlapping samples (Derrick, Toher and White, 2017). With no pairs it is
    Welch's test, and with only pairs the paired test.
    """
    both = ~np.isnan(group) & ~np.isnan(control)
    first, second = group[~np.isnan(group)], control[~np.isnan(control)]
    n1, n2, pairs = len(first), len(second), int(both.sum())
    if not n1 or not n2:
        return Difference(n1, n2, pairs)
    value = float(first.mean() - second.mean())
    if min(n1, n2) < 2:
        return Difference(n1, n2, pairs, value)
    sd1, sd2 = float(first.std(ddof=1)), float(second.std(ddof=1))
    variance1, variance2 = sd1**2 / n1, sd2**2 / n2
    covariance = _correlation(group[both], control[both]) * sd1 * sd2 * pairs / (n1 * n2)
    variance = variance1 + variance2 - 2 * covariance
    if variance <= _ROUNDING * (variance1 + variance2) or _is_flat(sd1 + sd2, float(first.mean())):
        return Difference(n1, n2, pairs, value)
    welch = (variance1 + variance2) ** 2 / (variance1**2 / (n1 - 1) + variance2**2 / (n2 - 1))
    freedom = pairs - 1 + (welch - pairs + 1) * (n1 + n2 - 2 * pairs) / (n1 + n2)
    # Derrick's formula gives too few degrees of freedom to compute with where a lone pair is half of all.
    freedom = max(freedom, 1.0)
    error = math.sqrt(variance)
    reach, most = float(stdtrit(freedom, 0.975)) * error, 100.0 if limits == "percent" else math.inf
    pooled_sd = math.sqrt(((n1 - 1) * sd1**2 + (n2 - 1) * sd2**2) / (n1 + n2 - 2))
    return Difference(
        n1,
        n2,
        pairs,
        value,
        interval=(max(value - reach, -most), min(value + reach, most)),
        effect_size=value / pooled_sd * (1 - 3 / (4 * (n1 + n2) - 9)),
        p=float(2 * stdtr(freedom, -abs(value) / error)),
    )


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjust for their number (Holm, 1979). None stays None, and is not counted."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(1.0, max(highest, p * (len(ranked) - rank)))
    return adjusted


def _correlation(first: Values, second: Values) -> float:
    if len(first) < 2 or not (first.std() and second.std()):
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])


def _is_flat(spread: float, mean: float) -> bool:
    return spread <= _ROUNDING * abs(mean)
