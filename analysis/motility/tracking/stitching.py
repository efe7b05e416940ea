"""Joining the pieces of one cell's track. Distances are in the working frame's pixels.

A head that shows two spots for a moment, or passes behind debris, ends one track and starts another.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.motility.tracking.tracks import Track, lengths

MAX_OVERLAP_FRAMES, MAX_LOST_FRAMES = 8, 40
_REACH_PX, _REACH_A_FRAME = 22.0, 0.5  # from where it was heading
_HEADING_FRAMES = 12
_EDGE_PX = 8.0  # a cell that is lost nearer the edge may have left
_COST_A_FRAME = 0.02


def chains(tracks: Sequence[Track], size: tuple[int, int], jumps: NDArray[np.int64]) -> list[list[int]]:
    """The tracks of each cell, in order. The closest ends are joined first, and none across a jump."""
    if not tracks:
        return []
    firsts, lasts = np.array([track.frames[[0, -1]] for track in tracks]).T
    starts = np.array([track.points[0] for track in tracks])
    joins = []
    for number, track in enumerate(tracks):
        end, back = track.points[-1], max(len(track.frames) - 1 - _HEADING_FRAMES, 0)
        if min(*end, *(np.array(size) - 1 - end)) < _EDGE_PX:
            continue
        velocity = (end - track.points[back]) / max(track.frames[-1] - track.frames[back], _HEADING_FRAMES)
        lost = firsts - lasts[number]
        later = (lost >= -MAX_OVERLAP_FRAMES) & (lost <= MAX_LOST_FRAMES) & (firsts > firsts[number])
        others = np.flatnonzero(later & (lasts > lasts[number]))
        others = others[
            np.searchsorted(jumps, firsts[others], "right") == np.searchsorted(jumps, lasts[number], "right")
        ]
        misses = lengths(starts[others] - end - velocity * lost[others, None])
        shares = misses / (_REACH_PX + _REACH_A_FRAME * np.abs(lost[others]))
        costs = shares + _COST_A_FRAME * np.abs(lost[others])
        joins += [
            (cost, number, int(other))
            for cost, other in zip(costs[shares < 1], others[shares < 1], strict=True)
        ]
    following: dict[int, int] = {}
    continued = set()
    for _, number, other in sorted(joins):
        if number not in following and other not in continued:
            following[number] = other
            continued.add(other)
    joined = [[number] for number in range(len(tracks)) if number not in continued]
    for chain in joined:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return joined
