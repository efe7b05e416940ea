"""Learning what each animal looks like from the video itself, and naming fragments by that and by motion.

Animals that are seen alone at the same time must be different ones. Linear discriminants are fitted to the
best such set of fragments, every fragment is assigned, and both are repeated on all that was assigned.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.behavior.stitching import DROPPED, Fragments
from analysis.behavior.tracks import Floats, Integers

_ROUNDS = 6
_RIDGE = 0.02
_TAIL_DEGREES = 8
_LASTING_SHARE = 0.1  # of the variation between pictures, which no length of fragment averages out
_ROWS_AT_ONCE = 50_000


def identify(
    fragments: Fragments, looks: NDArray[Any], animals: int, size: float, speed: float
) -> tuple[Integers, Floats]:
    """Each fragment's animal or DROPPED, and its appearance's cost as each animal."""
    costs = np.zeros((len(fragments.starts), animals))
    by_motion = fragments.assign(costs, size, speed)
    counts = fragments.ends - fragments.starts + 1
    means, scatter = _statistics(fragments.of_row, looks, counts)
    owners = np.where(_best_moment(fragments, by_motion), by_motion, DROPPED)
    for _ in range(_ROUNDS):
        if len(np.unique(owners[owners != DROPPED])) < 2:
            return by_motion, costs
        costs = _costs(means, scatter, counts, owners, animals)
        owners, before = fragments.assign(costs, size, speed), owners
        if np.array_equal(owners, before):
            break
    return owners, costs


def _statistics(of_row: Integers, looks: NDArray[Any], counts: Integers) -> tuple[Floats, Floats]:
    """Each fragment's mean look, and the scatter of looks within fragments."""
    means = np.column_stack([np.bincount(of_row, column) for column in looks.T]) / counts[:, None]
    scatter = np.zeros((looks.shape[1],) * 2)
    for start in range(0, len(looks), _ROWS_AT_ONCE):
        offsets = looks[start : start + _ROWS_AT_ONCE] - means[of_row[start : start + _ROWS_AT_ONCE]]
        scatter += offsets.T @ offsets
    return means, scatter


def _best_moment(fragments: Fragments, owners: Integers) -> NDArray[np.bool_]:
    """The fragments of the frame in which the most animals are alone, and for the longest."""
    worth = (10 + np.log(fragments.ends - fragments.starts + 1)) * (owners != DROPPED)
    length = fragments.ends.max() + 2
    changes = np.bincount(fragments.starts, worth, length) - np.bincount(fragments.ends + 1, worth, length)
    frame = changes.cumsum().argmax()
    return np.asarray((fragments.starts <= frame) & (frame <= fragments.ends))


def _costs(means: Floats, scatter: Floats, counts: Integers, owners: Integers, animals: int) -> Floats:
    members = np.flatnonzero(owners != DROPPED)
    own, weights = owners[members], counts[members]
    totals = np.bincount(own, weights, animals)
    centres = np.zeros((animals, means.shape[1]))
    np.add.at(centres, own, means[members] * (weights / totals[own])[:, None])
    offsets = means[members] - centres[own]
    within = (scatter + (offsets.T * weights) @ offsets) / counts.sum()
    within += np.diag(_RIDGE * np.diag(within) + 1e-6)
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    known = totals > 0
    spread = (centres[known] - centres[known].mean(0)) @ whiten
    axes = whiten @ np.linalg.svd(spread, full_matrices=False)[2][: min(known.sum() - 1, 16)].T
    places, centres = means @ axes, centres @ axes
    squared = np.maximum((places**2).sum(1)[:, None] - 2 * places @ centres.T + (centres**2).sum(1), 0)
    # Measured from the animal's other fragments, so that a wrong one cannot vouch for itself.
    others = totals[own] - weights
    squared[members, own] *= np.where(others > 0.2 * weights, totals[own] / np.maximum(others, 1), 1) ** 2
    squared /= (_LASTING_SHARE + 1 / np.sqrt(counts))[:, None]
    unit = max(np.median(squared[:, known].min(1)) / axes.shape[1], 1.0)
    costs = (_TAIL_DEGREES + axes.shape[1]) / 2 * np.log1p(squared / (unit * _TAIL_DEGREES))
    costs[:, ~known] = np.median(costs[:, known], axis=1, keepdims=True)
    costs -= costs.min(1, keepdims=True)
    # A lone animal is never dropped for its looks.
    return np.asarray(np.minimum(costs, 1.5 * counts[:, None]))
