"""Learning what each animal looks like from the video itself, and naming fragments by that and by motion.

Animals that are seen alone at the same time must be different ones. Linear discriminants are fitted to the
best such set of fragments, every fragment is assigned, and both are repeated on all that was assigned.
"""

import numpy as np
from numpy.typing import NDArray

from analysis.behavior.tracking.stitching import DROPPED, Fragments
from analysis.core.arrays import Array, Floats, Integers

_ROUNDS = 6
_RIDGE = 0.02
_TAIL_DEGREES = 8
_LASTING_FRACTION = 0.1  # of the variation between pictures, which no length of fragment averages out
_MOST_TESTED = 1000
_CHANCE_AND_LIGHT = 0.65  # a fragment's two ends share their place and direction a little
_TRUSTED_BY = 0.15  # above that, from which appearance counts in full
_MOST_AXES = 16
_MOST_COST = 1.5  # nats for each frame, which is under the cost of dropping it
_ROWS_AT_ONCE = 50_000


def identify(
    fragments: Fragments, descriptors: Array, animals: int, size: float, speed: float
) -> tuple[Integers, Floats]:
    """Each fragment's animal or DROPPED, and its appearance's cost as each animal."""
    costs = np.zeros((len(fragments.starts), animals))
    by_motion = fragments.assign(costs, size, speed)
    counts = fragments.ends - fragments.starts + 1
    means, scatter = _statistics(fragments.of_row, descriptors, counts)
    trust = _distinctness(fragments, descriptors, _whitening(scatter / counts.sum()))
    owners = np.where(_best_moment(fragments, by_motion), by_motion, DROPPED)
    for _ in range(_ROUNDS):
        if not trust or len(np.unique(owners[owners != DROPPED])) < 2:
            return by_motion, costs
        costs = trust * _costs(means, scatter, counts, owners, animals)
        owners, before = fragments.assign(costs, size, speed), owners
        if np.array_equal(owners, before):
            break
    return owners, costs


def _statistics(of_row: Integers, descriptors: Array, counts: Integers) -> tuple[Floats, Floats]:
    """Each fragment's mean look, and the scatter of looks within fragments."""
    means = np.column_stack([np.bincount(of_row, column) for column in descriptors.T]) / counts[:, None]
    scatter = np.zeros((descriptors.shape[1],) * 2)
    for start in range(0, len(descriptors), _ROWS_AT_ONCE):
        offsets = descriptors[start : start + _ROWS_AT_ONCE] - means[of_row[start : start + _ROWS_AT_ONCE]]
        scatter += offsets.T @ offsets
    return means, scatter


def _whitening(covariance: Floats) -> Floats:
    return np.linalg.inv(np.linalg.cholesky(covariance + np.diag(_RIDGE * np.diag(covariance) + 1e-6))).T


def _distinctness(fragments: Fragments, descriptors: Array, whiten: Floats) -> float:
    """From 0 to 1: how far looks can be trusted. Discriminants would find differences even between clones.

    It is by how often a long fragment's end looks more like its own start than like the start of another
    that was in view with it.
    """
    counts = fragments.ends - fragments.starts + 1
    order, bounds = (
        np.argsort(fragments.of_row, kind="stable"),
        np.cumulative_sum(counts, include_initial=True),
    )
    long = np.argsort(-counts, kind="stable")[: min(_MOST_TESTED, max(len(counts) // 4, 8))]
    long = long[counts[long] >= 6]
    thirds = [np.array_split(order[bounds[n] : bounds[n + 1]], 3) for n in long]
    first, last = (
        np.array([descriptors[own[k]].mean(0, dtype=float) for own in thirds]).reshape(-1, len(whiten))
        @ whiten
        for k in (0, 2)
    )
    apart = (last**2).sum(1)[:, None] - 2 * last @ first.T + (first**2).sum(1)  # squared
    overlap = fragments.starts[long, None] <= fragments.ends[long]
    rivals = overlap & overlap.T & ~np.eye(len(long), dtype=bool)
    right = ((np.diag(apart)[:, None] < apart)[rivals].sum() + 1) / (rivals.sum() + 2)
    return float(np.clip((right - _CHANCE_AND_LIGHT) / _TRUSTED_BY, 0, 1))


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
    whiten = _whitening((scatter + (offsets.T * weights) @ offsets) / counts.sum())
    known = totals > 0
    spread = (centres[known] - centres[known].mean(0)) @ whiten
    axes = whiten @ np.linalg.svd(spread, full_matrices=False)[2][: min(known.sum() - 1, _MOST_AXES)].T
    places, centres = means @ axes, centres @ axes
    squared = np.maximum((places**2).sum(1)[:, None] - 2 * places @ centres.T + (centres**2).sum(1), 0)
    # Measured from the animal's other fragments, so that a wrong one cannot vouch for itself.
    others = totals[own] - weights
    squared[members, own] *= np.where(others > 0.2 * weights, totals[own] / np.maximum(others, 1), 1) ** 2
    squared /= (_LASTING_FRACTION + 1 / np.sqrt(counts))[:, None]
    unit = max(np.median(squared[:, known].min(1)) / axes.shape[1], 1.0)
    costs = (_TAIL_DEGREES + axes.shape[1]) / 2 * np.log1p(squared / (unit * _TAIL_DEGREES))
    costs[:, ~known] = np.median(costs[:, known], axis=1, keepdims=True)
    costs -= costs.min(1, keepdims=True)
    # A lone animal is never dropped for its looks.
    return np.asarray(np.minimum(costs, _MOST_COST * counts[:, None]))
