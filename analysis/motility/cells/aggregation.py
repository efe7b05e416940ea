"""Cells that stick together. WHO counts them for the concentration, and grades only free ones."""

from collections.abc import Sequence

import numpy as np

from analysis.core.arrays import Flags
from analysis.motility.tracking.tracks import Track, interpolate, lengths

_TOUCHING_HEADS = 1.5  # head lengths between centres
_SHARED_TIME = 0.5  # of a cell's time in view
_MAX_CHANCE = 0.08  # that a free cell passes for one of a pair
_COMPARED_FRAMES = 9


def in_clumps(tracks: Sequence[Track], head_px: float, density: float) -> Flags:
    """Of cells that make no progress, those whose head stays against another's.

    `density` is how many of them lie in a square px. Among many, two are often neighbours by chance, so a
    pair must then be closer than three or more need be.
    """
    clumped = np.zeros(len(tracks), bool)
    spans = np.array([track.frames[[0, -1]] for track in tracks]).reshape(-1, 2)
    boxes = np.array([(track.points.min(axis=0), track.points.max(axis=0)) for track in tracks]).reshape(
        -1, 2, 2
    )
    reach = _TOUCHING_HEADS * head_px
    pair_reach = min(reach, np.sqrt(_MAX_CHANCE / (np.pi * density))) if density else reach
    for number, track in enumerate(tracks):
        picks = np.linspace(0, len(track.frames) - 1, _COMPARED_FRAMES).astype(int)
        frames, points = track.frames[picks], track.points[picks]
        near = ((boxes[:, 0] <= boxes[number, 1] + reach) & (boxes[:, 1] >= boxes[number, 0] - reach)).all(
            axis=1
        )
        near[number] = False
        neighbours, paired = np.zeros(_COMPARED_FRAMES, int), np.zeros(_COMPARED_FRAMES, bool)
        for other in np.flatnonzero(near).tolist():
            present = (spans[other, 0] <= frames) & (frames <= spans[other, 1])
            apart = lengths(interpolate(frames, tracks[other].frames, tracks[other].points) - points)
            neighbours += present & (apart < reach)
            paired |= present & (apart < pair_reach)
        clumped[number] = (paired | (neighbours > 1)).mean() >= _SHARED_TIME
    return clumped
