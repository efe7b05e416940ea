"""Which cells' tails beat. Distances are in the working frame's pixels."""

from collections.abc import Sequence

import numpy as np

from analysis.core.arrays import Integers, Singles
from analysis.motility.detection.activity import tail_activity, towards
from analysis.motility.detection.scan import Detections
from analysis.motility.tracking.tracks import Track, lengths

_MIN_ACTIVITY = 0.0012  # of a head's contrast; between VISEM's dead cells and its swimmers
_MIN_FRAMES, _MAX_HIDDEN_SHARE = 3, 0.6
_MANY_FRAMES = 15  # fewer must show more, as a neighbour's tail may sweep by in most of them
_RESTLESS_PX = 0.6  # the usual step of a head that its tail moves
_PASSING_PX = 30.0  # another moving head this near hides everything
TAIL_PX = 110.0  # and this near, whatever beats in its direction may be its tail


def is_active(around: Singles) -> bool:
    """From the activity around one object in several frames."""
    if len(around) < _MIN_FRAMES:
        return False
    return tail_activity(around) > _MIN_ACTIVITY * max(_MANY_FRAMES / len(around), 1)


def beating_tails(found: Detections, tracks: Sequence[Track], classified: Sequence[Integers]) -> list[bool]:
    """`classified` has each track's rows in the classifier's scores."""
    frames, points = found.frames[found.classified], found.points[found.classified]
    moves = np.zeros(len(frames), bool)
    for track, rows in zip(tracks, classified, strict=True):
        moves[rows] = (
            len(track.points) > 2 and np.median(lengths(np.diff(track.points, 2, axis=0))) > _RESTLESS_PX
        )
    hidden = np.zeros(len(frames), bool)
    for rows in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames)) + 1):
        offsets = points[rows[moves[rows]]] - points[rows, None]
        apart = lengths(offsets)
        hidden[rows] = ((apart > 0) & (apart < _PASSING_PX)).any(axis=1)
        heads, others = np.nonzero((apart > 0) & (apart < TAIL_PX))
        from_there = (found.around[rows[heads]] * towards(offsets[heads, others])).max(axis=1, initial=0)
        hidden[rows[heads[from_there > _MIN_ACTIVITY]]] = True
    return [
        bool(hidden[rows].sum() <= _MAX_HIDDEN_SHARE * len(rows))
        and is_active(found.around[rows[~hidden[rows]]])
        for rows in classified
    ]
