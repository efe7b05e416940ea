"""Locomotion bins by k-means in one dimension, on a circle for angles, with k at the knee."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from analysis.behavior.geometry.vectors import wrapped
from analysis.core.arrays import Floats, Integers

FEWEST = (8, 16, 8)  # for linear, angular and orientation, as the published method sets them
MOST = 50
_QUANTILES = 4000
_ROUNDS = 60


@dataclass(frozen=True)
class Bins:
    centres: Floats  # ascending
    circular: bool

    def assign(self, values: Floats) -> Integers:
        centres = self.centres
        if self.circular:
            centres, values = np.r_[centres[-1] - 2 * np.pi, centres, centres[0] + 2 * np.pi], wrapped(values)
        nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
        return np.asarray((nearest - self.circular) % len(self.centres))


@dataclass(frozen=True)
class Knee:
    bins: Bins
    losses: dict[int, float]  # the mean squared error of each k that was tried


def fit_bins(values: Floats, circular: bool, counts: Sequence[int]) -> Knee:
    """The knee is the k whose loss lies farthest below the line from the first loss to the last."""
    ordered = np.sort(wrapped(values) if circular else values)
    sample = ordered[((np.arange(_QUANTILES) + 0.5) * len(ordered) / _QUANTILES).astype(int)]
    # The best centres are as dense as the cube root of the data's density, so k-means starts from there.
    knots = sample[np.linspace(0, _QUANTILES - 1, 200).astype(int)]
    mass = np.r_[0, np.cumsum(np.diff(knots) ** (2 / 3))]
    fits, losses = {}, {}
    for k in counts:
        start = np.interp((np.arange(k) + 0.5) / k * mass[-1], mass, knots)
        fits[k], losses[k] = _lloyd(sample, start, circular)
    curve = np.array(list(losses.values()))
    centres = fits[counts[int(np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve))]]
    return Knee(Bins(np.unique(wrapped(centres) if circular else centres), circular), losses)


def locomotion_bins(moves: Floats, counts: Sequence[int] | None = None) -> list[Knee]:
    """For each part of (steps, 3). `counts` fixes their numbers."""
    return [
        fit_bins(moves[:, part], part > 0, [counts[part]] if counts else range(FEWEST[part], MOST + 1))
        for part in range(3)
    ]


@njit(cache=True, nogil=True)
def _lloyd(ordered: Floats, centres: Floats, circular: bool) -> tuple[Floats, float]:
    k, loss = len(centres), 0.0
    for _ in range(_ROUNDS):
        ring = np.empty(k + 2)
        ring[1:-1] = centres
        ring[0], ring[-1] = (
            (centres[-1] - 2 * np.pi, centres[0] + 2 * np.pi) if circular else (-np.inf, np.inf)
        )
        shifts, counts, nearest, loss = np.zeros(k + 2), np.zeros(k + 2), 0, 0.0
        for value in ordered:
            while nearest <= k and 2 * value > ring[nearest] + ring[nearest + 1]:
                nearest += 1
            shifts[nearest] += value - ring[nearest]
            counts[nearest] += 1
            loss += (value - ring[nearest]) ** 2
        for copy, original in ((0, k), (k + 1, 1)):
            shifts[original] += shifts[copy]
            counts[original] += counts[copy]
        for n in range(k):
            centres[n] += shifts[n + 1] / max(counts[n + 1], 1)
    return centres, loss / len(ordered)
