"""Comparing tracks with labelled heads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from analysis.core.arrays import Floats
from analysis.motility.tracking.tracks import Track, lengths

Rows = Floats
"""(frame, track, x, y) for each head in each frame."""


@dataclass(frozen=True)
class Agreement:
    f1: float
    idf1: float  # Ristani et al. 2016: F1 once each true track is paired with one found track for good


def as_rows(tracks: Sequence[Track]) -> Rows:
    filled = [track.filled() for track in tracks]
    rows = [
        np.column_stack([frames, np.full(len(frames), n), points])
        for n, (frames, points) in enumerate(filled)
    ]
    return np.concatenate([np.empty((0, 4)), *rows])


def compare(truth: Rows, found: Rows, frames: Sequence[int], radius: float) -> Agreement:
    matched = total = 0
    together: Counter[tuple[float, float]] = Counter()
    for frame in frames:
        true, seen = truth[truth[:, 0] == frame], found[found[:, 0] == frame]
        near = lengths(true[:, None, 2:] - seen[:, 2:]) <= radius
        matched += int(near[linear_sum_assignment(near, maximize=True)].sum())
        total += len(true) + len(seen)
        rows, columns = np.nonzero(near)
        together.update(zip(true[rows, 1], seen[columns, 1], strict=True))
    if not together:
        return Agreement(0.0, 0.0)
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in zip(*together, strict=True))
    overlap = np.zeros((rows.max() + 1, columns.max() + 1))
    overlap[rows, columns] = list(together.values())
    kept = overlap[linear_sum_assignment(overlap, maximize=True)].sum()
    return Agreement(2 * matched / total, float(2 * kept / total))
