"""Which of a sample's findings are worth a reviewer's time, and which are like one just corrected."""

import numpy as np

from analysis.core.arrays import Array
from analysis.learn.familiarity import distances

MAX_WEIGHED = 1000  # findings, drawn at random; the time grows as their square
STEEPNESS = 3  # of the likeness of two findings, against the median of their squared distances
# Even a confident finding may be wrong on a new lab's data, so it keeps this much weight beside its doubt.
LEAST_DOUBT = 0.22
ALIKE = 0.75  # of the median distance from a corrected finding to the others


def most_instructive(features: Array, confidence: Array, is_reviewed: Array, count: int) -> list[int]:
    """Rows to review, best first. Each stands for the most doubt that no reviewed or earlier one covers."""
    shuffled = np.random.default_rng(0).permutation(len(features))
    rows, reviewed = (shuffled[is_reviewed[shuffled] == side][:MAX_WEIGHED] for side in (False, True))
    if not len(rows):
        return []
    squares = distances(features[np.concatenate([rows, reviewed])], features[rows]) ** 2
    likeness = np.exp(-STEEPNESS * squares / max(float(np.median(squares)), 1e-6))
    likeness, covered = likeness[: len(rows)], likeness[len(rows) :].max(axis=0, initial=0)
    doubt, chosen = (1 - confidence[rows] + LEAST_DOUBT).astype(np.float32), list[int]()
    for _ in range(min(count, len(rows))):
        gains = (likeness - covered).clip(0) @ doubt
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[chosen[-1]])
    return [int(row) for row in rows[chosen]]


def look_alikes(
    corrected: Array, features: Array, is_contrary: Array, is_open: Array, count: int
) -> list[int]:
    """Open rows near the `corrected` features, and nearer to them than to a contrary one; nearest first."""
    apart = distances(features, corrected[None])[:, 0]
    rows = np.flatnonzero(is_open & (apart <= ALIKE * np.median(apart)))
    rows = rows[apart[rows] < distances(features[rows], features[is_contrary]).min(axis=1, initial=np.inf)]
    return [int(row) for row in rows[np.argsort(apart[rows], kind="stable")[:count]]]
