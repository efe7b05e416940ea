"""A flow that too few still cells show for `measure_drift`, or that cells stuck to the glass outvote.

Its markers are the specks in the plasma, and heads that glide along with no beat at all. Distances are in
the working frame's pixels.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, pairwise

import cv2
import numpy as np

from analysis.core.arrays import Flags
from analysis.io.video.frames import Frame
from analysis.motility.tracking.drift import BEAT_FRAMES, swing_and_pace
from analysis.motility.tracking.tails import TAIL_PX
from analysis.motility.tracking.tracks import Drift, Points, Track, interpolate, lengths

HOP_FRAMES = 6  # between the pictures that specks are followed through
_WINDOW_FRAMES = 2 * HOP_FRAMES
_MAX_SWING = 0.25  # the head of a live cell swings further
_MIN_PACE = 0.07  # px a frame
_SPECKS, _SPECK_QUALITY, _SPECKS_APART, _SPECK_WINDOW = 80, 0.005, 10, (11, 11)
_MAX_KINK = 0.5  # between a speck's two hops
_ALIKE = 0.25  # of their speed, since a flow is slower near the glass
_HEAD_REACH, _BEHIND = 15.0, 0.7  # the cosine from straight back, within which a tail lies
_MIN_GLIDERS, _MIN_SPECKS = 2, 4
_MIN_MOVING_SHARE = 0.3  # of all specks, unless a head glides with them; the rest lie on the glass


def with_flow(drift: Drift, tracks: Sequence[Track], pictures: Iterable[Frame], frame_count: int) -> Drift:
    """The flow in place of `drift`, where that found next to none, or leaves more heads gliding.

    `pictures` has every HOP_FRAMES-th frame. It is read past the first three only if specks flow there.
    """

    def gliding_time(under: Drift) -> int:
        return sum(len(track.frames) for track in tracks if _glides(under.removed_from(track)))

    if drift.speed < _MIN_PACE / 2:
        return _measure_flow(tracks, pictures, frame_count) or drift
    flow = _measure_flow(tracks, pictures, frame_count) if gliding_time(drift) else None
    return min(drift, flow, key=gliding_time) if flow else drift


def _measure_flow(tracks: Sequence[Track], pictures: Iterable[Frame], frame_count: int) -> Drift | None:
    starts = range(0, frame_count - _WINDOW_FRAMES, _WINDOW_FRAMES)
    gliding = np.array([_glides(track.points) for track in tracks], bool)
    spans = np.array([track.frames[[0, -1]] for track in tracks]).reshape(-1, 2)
    specks, known, chances = _follow_specks(pictures), {}, 0
    for start in starts:
        present = (spans[:, 0] <= start) & (spans[:, 1] >= start + _WINDOW_FRAMES)
        places, steps = next(specks, (np.empty((0, 2)),) * 2)
        if not len(steps) and not (present & gliding).any():
            continue
        times = np.array([start, start + _WINDOW_FRAMES])
        ends = [interpolate(times, track.frames, track.points) for track in compress(tracks, present)]
        heads, moved = np.array(ends).reshape(-1, 2, 2).transpose(1, 0, 2)
        velocities = (moved - heads) / _WINDOW_FRAMES
        free = steps[~_part_of_a_cell(places, steps, heads, velocities)]
        velocity = _shared_velocity(velocities[gliding[present]], free)
        chances += 1
        if velocity is not None:
            known[start + HOP_FRAMES] = velocity
        elif not known:  # a flow is strongest just after the chamber is filled
            specks = iter(())
    if 2 * len(known) <= chances:
        return None
    frames = np.arange(frame_count)
    each = interpolate(frames, np.array(list(known)), np.array(list(known.values())))
    return Drift(frames, np.cumsum(each, axis=0) - each[0], float(lengths(each).mean()))


def _glides(points: Points) -> bool:
    if len(points) < BEAT_FRAMES + 2:
        return False
    swing, pace = swing_and_pace(points)
    return swing < _MAX_SWING and pace > _MIN_PACE


def _follow_specks(pictures: Iterable[Frame]) -> Iterator[tuple[Points, Points]]:
    """For each window: where the specks that keep one velocity start, and that velocity."""
    stream = iter(pictures)
    first = next(stream)
    for middle, last in zip(stream, stream, strict=False):
        corners = cv2.goodFeaturesToTrack(first, _SPECKS, _SPECK_QUALITY, _SPECKS_APART)
        if corners is None:
            yield np.empty((0, 2)), np.empty((0, 2))
        else:
            places, followed = [corners.reshape(-1, 2)], np.ones(len(corners), bool)
            for before, after in pairwise((first, middle, last)):
                ends, found, _ = cv2.calcOpticalFlowPyrLK(
                    before, after, places[-1], places[-1].copy(), winSize=_SPECK_WINDOW, maxLevel=2
                )
                places.append(ends)
                followed &= found.ravel() == 1
            steady = followed & (lengths(places[0] - 2 * places[1] + places[2]) < _MAX_KINK)
            start, _, end = np.array(places, np.float64)[:, steady]
            yield start, (end - start) / _WINDOW_FRAMES
        first = last


def alike(velocities: Points, others: Points) -> Flags:
    """(velocities, others): whether one flow could carry both."""
    return lengths(velocities[:, None] - others) <= _ALIKE * lengths(others)


def _part_of_a_cell(places: Points, steps: Points, heads: Points, velocities: Points) -> Flags:
    """The specks that move with a head, and lie on it or where a swimmer's tail would."""
    offsets = places[:, None] - heads
    apart = lengths(offsets)
    behind = -(offsets * velocities).sum(axis=2) > _BEHIND * apart * lengths(velocities)
    near = (apart < _HEAD_REACH) | (behind & (apart < TAIL_PX))
    return np.asarray((near & alike(steps, velocities)).any(axis=1))


def _shared_velocity(gliders: Points, specks: Points) -> Points | None:
    markers = np.vstack([gliders, specks])
    moving = lengths(markers) > _MIN_PACE
    if not moving.any():
        return None
    groups = alike(markers, markers[moving]) & moving[:, None]
    group = groups[:, groups.sum(axis=0).argmax()]
    heads, others = group[: len(gliders)].sum(), group[len(gliders) :].sum()
    # Heads that glide each their own way are swimmers whose beat does not show.
    is_unopposed = len(specks) - others < _MIN_SPECKS  # nothing shows that the plasma stands still
    with_heads = 2 * heads > len(gliders) and (
        heads >= _MIN_GLIDERS or others >= _MIN_SPECKS - 1 or is_unopposed
    )
    if with_heads or others >= max(_MIN_SPECKS, _MIN_MOVING_SHARE * len(specks)):
        return np.asarray(np.median(markers[group], axis=0))
    return None
