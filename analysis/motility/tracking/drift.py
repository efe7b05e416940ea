"""Measuring the sample's drift from the tracks that move as one.

The mean motion of all cells will not do: swimmers outnumber still cells, and head upstream together.
"""

import math
from collections.abc import Sequence

import numpy as np

from analysis.core.arrays import Floats, Integers
from analysis.motility.tracking.tracks import Drift, Points, Track, lengths

WINDOW_FRAMES = 16
MIN_PASSIVE_TRACKS = 4
BEAT_FRAMES = 15  # odd; a mean over this many leaves out the beat
_MAX_CHANCE = 1e-3
_FINEST_PX = 0.01
_MAX_COMPARED = 200
_SHEAR = 0.12  # a flow is slower near the glass


def measure_drift(tracks: Sequence[Track], tolerance: float, inert: Sequence[bool] | None = None) -> Drift:
    """Tracks move as one when they stay within `tolerance` px of each other's motion.

    A cell that beats is never a marker of drift. `inert` flags the tracks that are known to be debris.
    """
    if not tracks:
        return Drift(np.zeros(1, np.int64), np.zeros((1, 2)), 0.0)
    frames = np.unique(np.concatenate([track.frames for track in tracks]))
    edges = np.append(np.arange(0, max(len(frames) - WINDOW_FRAMES // 2, 1), WINDOW_FRAMES), len(frames) - 1)
    windows: list[list[Points]] = [[] for _ in edges[1:]]
    for track, is_inert in zip(tracks, inert or [False] * len(tracks), strict=True):
        if not is_inert and _beats(track.points, tolerance):
            continue
        places = np.searchsorted(frames, track.frames)
        rows = np.searchsorted(places, edges).clip(max=len(places) - 1)
        present = places[rows] == edges
        unbroken = present[:-1] & present[1:] & (np.diff(rows) == np.diff(edges))
        for window in np.flatnonzero(unbroken).tolist():
            if len(windows[window]) < _MAX_COMPARED:
                windows[window].append(track.points[rows[window] : rows[window + 1] + 1])
    shared = [_shared_motion(np.array(paths), tolerance) for paths in windows]
    known = [window for window, motion in enumerate(shared) if motion is not None]
    steps = np.zeros((len(frames), 2))
    for window, motion in enumerate(shared):
        inside = slice(edges[window] + 1, edges[window + 1] + 1)
        if motion is not None:
            steps[inside] = np.diff(motion, axis=0)
        elif 2 * len(known) >= len(shared):  # a flow carries on while too few still cells show it
            nearest = shared[min(known, key=lambda other: abs(other - window))]
            assert nearest is not None
            steps[inside] = (nearest[-1] - nearest[0]) / max(len(nearest) - 1, 1)
    offsets = np.cumsum(steps, axis=0)
    marks = np.append(edges[:-1:3], edges[-1])
    travelled = lengths(np.diff(offsets[marks], axis=0)).sum()
    return Drift(frames, offsets, float(travelled / max(frames[-1] - frames[0], 1)))


def _beats(points: Points, tolerance: float) -> bool:
    """Whether it swings as it travels. A shaken stage only swings, and a flow only travels."""
    if len(points) < BEAT_FRAMES + 2:
        return False
    swing, pace = swing_and_pace(points)
    return swing > tolerance and BEAT_FRAMES * pace > 3 * tolerance


def average_path(points: Points) -> Points:
    """Without the beat, and without the first and last BEAT_FRAMES // 2 places."""
    sums = np.cumsum(np.pad(points - points[0], ((1, 0), (0, 0))), axis=0)
    return np.asarray(points[0] + (sums[BEAT_FRAMES:] - sums[:-BEAT_FRAMES]) / BEAT_FRAMES)


def swing_and_pace(points: Points) -> tuple[float, float]:
    """How far a head usually lies to the side of its average path, and that path's usual step."""
    average = average_path(points)
    off, heading = points[BEAT_FRAMES // 2 : -(BEAT_FRAMES // 2)] - average, np.gradient(average, axis=0)
    pace = lengths(heading)
    # Only sideways, since a stage that is moved by hand speeds up and slows down.
    swing = np.abs(off[:, 0] * heading[:, 1] - off[:, 1] * heading[:, 0]) / np.maximum(pace, _FINEST_PX)
    return float(np.median(swing)), float(np.median(pace))


def _shared_motion(paths: Floats, tolerance: float) -> Points | None:
    if len(paths) < MIN_PASSIVE_TRACKS:
        return None
    motions = paths - paths.mean(axis=1, keepdims=True)
    flat = motions.reshape(len(paths), -1) / np.sqrt(paths.shape[1])
    sizes = (flat**2).sum(axis=1)
    apart = sizes[:, None] + sizes - 2 * flat @ flat.T
    alike = apart <= tolerance**2 + _SHEAR**2 * np.minimum(sizes[:, None], sizes)
    support = alike.sum(axis=1)
    # Where one group stands still and another of like size moves, the second is swimming.
    standing = (sizes <= tolerance**2) & (2 * support >= support.max())
    if standing.any() and not alike[support.argmax(), standing].any():
        return np.zeros(paths.shape[1:])
    group = np.flatnonzero(alike[support.argmax()])
    if len(group) >= MIN_PASSIVE_TRACKS and (members := _beyond_chance(flat, group)) is not None:
        return np.asarray(motions[members].mean(axis=0))
    return np.zeros(paths.shape[1:]) if standing.any() and len(group) >= MIN_PASSIVE_TRACKS else None


def _beyond_chance(motions: Floats, group: Integers) -> Integers | None:
    """The core of the group, unless cells with these speeds and random headings could agree as well."""
    centre = np.median(motions[group], axis=0)
    speed = max(float(np.linalg.norm(centre)), 1e-9)
    distances = np.linalg.norm(motions[group] - centre, axis=1)
    order = np.argsort(distances)
    radii = np.maximum(distances[order], _FINEST_PX)
    rivals = np.searchsorted(np.sort(np.abs(np.linalg.norm(motions, axis=1) - speed)), radii + 1e-9)
    shares = np.where(radii < speed, np.arcsin(np.minimum(radii / speed, 1)) / np.pi, 1)  # of all headings
    # Any of the tracks could have been the centre, and any of those at its speed could have joined it.
    log_chances = [
        math.log(len(motions) * math.comb(max(int(rivals[others]) - 1, others), others))
        + others * math.log(shares[others])
        for others in range(MIN_PASSIVE_TRACKS - 1, len(group))
    ]
    best = int(np.argmin(log_chances))
    return group[order[: best + MIN_PASSIVE_TRACKS]] if log_chances[best] < math.log(_MAX_CHANCE) else None
