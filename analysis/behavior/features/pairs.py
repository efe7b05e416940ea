"""What the published method measures between two animals, in the tracks' own unit and in frames."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from analysis.behavior.geometry.vectors import lengths, ratio
from analysis.behavior.tracking.tracks import Tracks
from analysis.core.arrays import Floats

LAGS_S = (0.3, 1.3)
_MOST_VALUES = 600_000


@dataclass(frozen=True)
class Pairs:
    """(frames, a, b), for evenly spread frames where there are very many; NaN where a is b."""

    distance: Floats
    follow: Floats  # a's step towards b
    tlvc: Floats  # a's step dotted with b's mean step over the lags: high where b copies a

    @classmethod
    def of(cls, tracks: Tracks, second: float) -> Self:
        count, animals = tracks.headings.shape
        frames = np.arange(0, count, count * animals**2 // _MOST_VALUES + 1)
        steps = raw_steps(tracks)
        offsets = tracks.centres[frames, None] - tracks.centres[frames, :, None]
        offsets[:, np.arange(animals), np.arange(animals)] = np.nan
        distance = lengths(offsets)
        low, high = (max(round(lag * second), 1) for lag in LAGS_S)
        known = np.isfinite(steps)
        sums, counts = (
            np.cumulative_sum(v, axis=0, include_initial=True) for v in (np.nan_to_num(steps), known)
        )
        start, end = np.minimum(frames + low, count), np.minimum(frames + high + 1, count)
        later = np.where(counts[end] - counts[start] == high + 1 - low, sums[end] - sums[start], np.nan)
        own = steps[frames, :, None]
        tlvc = (own * later[:, None]).sum(-1) / (high + 1 - low) + 0 * distance
        return cls(distance, ratio((own * offsets).sum(-1), distance), tlvc)


def raw_steps(tracks: Tracks) -> Floats:
    """Unsmoothed, for one frame interval."""
    steps = (
        np.diff(tracks.centres, axis=0, append=np.nan) / np.diff(tracks.ticks, append=np.inf)[:, None, None]
    )
    steps[tracks.jumps] = np.nan
    return np.asarray(steps)
