"""Repairing a tracker's output: flips, outliers, impossible skeletons and short gaps."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from analysis.behavior.geometry.vectors import directions, finite, lengths, median_of, wrapped
from analysis.behavior.tracking.flips import unflip
from analysis.behavior.tracking.skeleton import Skeleton
from analysis.behavior.tracking.tracks import Tracks
from analysis.core.arrays import Flags, Floats

_SAMPLED_POSES = 3000
_LONGEST_OUTLIER = 15  # frames
_OUTLIER_FLOOR = 0.3  # body lengths in a frame
_OUTLIER_FACTOR = 5.0  # times the speed just before or after
_JUMP_FLOOR = 0.6  # body lengths in a frame, for a leap that does not return
_ABRUPT = 3  # times the usual speed, or that of the steps beside it
_FARTHEST_NODE, _NODE_SLACK = 1.5, 0.15  # times its usual greatest reach; and body lengths more
_FOLDED = 0.7  # the cosine between head and tail, seen from the centre, that no spine allows
_MOMENTUM, _MOMENTUM_HALVED = 0.9, 100  # of its speed, that an animal keeps into a gap; and frames
_HEADING_AFTER = 0.03  # body lengths of travel


@dataclass(frozen=True)
class Repairs:
    flips: int  # poses
    outliers: int  # poses
    misplaced: int  # nodes


def body_length(points: Floats, skeleton: Skeleton) -> float | None:
    """Along the spine, from poses of any leading shape. It takes both a head and a tail."""
    if skeleton.head is None or skeleton.tail is None:
        return None
    poses = _sample(points)
    halves = (lengths(poses[:, end] - poses[:, skeleton.centre]) for end in (skeleton.head, skeleton.tail))
    length = median_of(np.add(*halves))
    return length if length > 0 else None


def clean(tracks: Tracks, sizes: Floats, max_gap: int) -> Repairs:
    """Repair `tracks` in place, and set its headings, `seen` and `jumps`.

    `sizes` are about each animal's length.
    """
    points, skeleton = tracks.points, tracks.skeleton
    flips = unflip(tracks, sizes)
    misplaced = _drop_misplaced(points, skeleton, sizes) if skeleton.limbs else 0
    outliers = _drop_outliers(points, skeleton.centre, tracks.ticks, sizes, tracks.jumps)
    tracks.seen = np.isfinite(points[..., 0])
    _fill(points, skeleton.centre, tracks.ticks, max_gap)
    if skeleton.head is not None:
        tracks.headings = directions(points[:, :, skeleton.head] - tracks.centres)
    elif np.isfinite(tracks.headings).any():
        tracks.headings = _fill_headings(tracks)
    if (headless := np.isnan(tracks.headings).all(0)).any():
        centres = np.ascontiguousarray(tracks.centres[:, headless])
        tracks.headings[:, headless] = _travel_headings(centres, _HEADING_AFTER * sizes[headless])
    return Repairs(flips, outliers, misplaced)


def _sample(points: Floats) -> Floats:
    poses = points.reshape(-1, *points.shape[-2:])
    return poses[np.random.default_rng(0).integers(len(poses), size=_SAMPLED_POSES)]


def _drop_misplaced(points: Floats, skeleton: Skeleton, sizes: Floats) -> int:
    longest = np.full(points.shape[1:3], np.inf)
    for animal, size in enumerate(sizes):
        poses = _sample(points[:, animal])
        for node in skeleton.limbs:
            if len(reaches := finite(lengths(poses[:, node] - poses[:, skeleton.centre]))):
                longest[animal, node] = _FARTHEST_NODE * np.quantile(reaches, 0.9) + _NODE_SLACK * size
    ends = (-1, -1) if skeleton.head is None or skeleton.tail is None else (skeleton.head, skeleton.tail)
    return int(_check_skeletons(points.reshape(-1, *points.shape[2:]), skeleton.centre, *ends, longest))


@njit(cache=True, nogil=True)
def _check_skeletons(poses: Floats, centre: int, head: int, tail: int, by_animal: Floats) -> int:
    dropped = 0
    for row, pose in enumerate(poses):
        longest = by_animal[row % len(by_animal)]
        x, y, near, far = pose[centre, 0], pose[centre, 1], 0, 0
        for node in range(len(pose)):
            squared = (pose[node, 0] - x) ** 2 + (pose[node, 1] - y) ** 2
            near += squared <= longest[node] ** 2
            far += squared > longest[node] ** 2
        if far > near:  # it is the centre that has strayed
            pose[centre] = np.nan
            dropped += 1
            continue
        for node in range(len(pose) if far else 0):
            if (pose[node, 0] - x) ** 2 + (pose[node, 1] - y) ** 2 > longest[node] ** 2:
                pose[node] = np.nan
                dropped += 1
        if head >= 0:
            hx, hy, tx, ty = pose[head, 0] - x, pose[head, 1] - y, pose[tail, 0] - x, pose[tail, 1] - y
            if hx * tx + hy * ty > _FOLDED * np.sqrt((hx**2 + hy**2) * (tx**2 + ty**2)):
                pose[head], pose[tail] = np.nan, np.nan
                dropped += 2
    return dropped


@njit(cache=True, nogil=True)
def _drop_outliers(points: Floats, centre: int, ticks: Floats, sizes: Floats, jumps: Flags) -> int:
    """A leap is far faster than the steps around it. One that soon returns is dropped; others are marked."""
    dropped = 0
    for animal, size in enumerate(sizes):
        frames = np.flatnonzero(np.isfinite(points[:, animal, centre, 0]))
        x, y, times = points[frames, animal, centre, 0], points[frames, animal, centre, 1], ticks[frames]
        speeds = np.zeros(max(len(frames) - 1, 0))
        for n in range(len(speeds)):
            speeds[n] = np.sqrt((x[n + 1] - x[n]) ** 2 + (y[n + 1] - y[n]) ** 2) / (times[n + 1] - times[n])
        floor = (
            max(_OUTLIER_FLOOR * size, _ABRUPT * _middle(speeds[:: len(speeds) // 100 + 1]))
            if len(speeds) > 3
            else np.inf
        )
        n = 0
        while n < len(speeds):
            if speeds[n] > floor:
                usual = _middle(speeds[max(n - 4, 0) : n + 5])
                limit, leap = max(floor, _OUTLIER_FACTOR * usual), speeds[n] * (times[n + 1] - times[n])
                for back in range(
                    n + 2, min(n + 2 + _LONGEST_OUTLIER, len(frames)) if speeds[n] > limit else 0
                ):
                    off = np.hypot(x[back] - x[n], y[back] - y[n]) - usual * (times[back] - times[n])
                    if speeds[back - 1] > limit / 2 and off < leap / 3:
                        for stray in range(n + 1, back):
                            points[frames[stray], animal] = np.nan
                        dropped, n = dropped + back - n - 1, back - 1
                        break
                else:
                    # A startled fish is fast for several frames on end.
                    beside = max(speeds[n - 1] if n else 0, speeds[n + 1] if n + 1 < len(speeds) else 0)
                    if speeds[n] > max(limit, _JUMP_FLOOR * size) and speeds[n] > min(
                        _ABRUPT * beside, 3 * size
                    ):
                        jumps[frames[n] : frames[n + 1], animal] = True
            n += 1
    return dropped


@njit(cache=True, nogil=True)
def _middle(values: Floats) -> float:
    """The lower median of a few values. NumPy's takes seconds to compile."""
    middle = np.inf
    for value in values:
        within = 0
        for other in values:
            within += other <= value
        middle = min(middle, value) if 2 * within >= len(values) else middle
    return middle


@njit(cache=True, nogil=True)
def _fill(points: Floats, centre: int, ticks: Floats, max_gap: int) -> None:
    """The centre follows a cubic that keeps its speed at both ends; other nodes swing round the centre."""
    for animal in range(points.shape[1]):
        path, before = points[:, animal, centre], -1
        for frame in range(len(points)):
            if np.isfinite(path[frame, 0]):
                if before >= 0 and frame > before + 1 and ticks[frame] - ticks[before] <= max_gap + 1.25:
                    _bridge(path, ticks, before, frame)
                before = frame
    latest = np.full(points.shape[1:3], -1)
    for frame in range(len(points)):
        for animal in range(points.shape[1]):
            for node in range(points.shape[2] if np.isfinite(points[frame, animal, centre, 0]) else 0):
                if np.isfinite(points[frame, animal, node, 0]):
                    before, latest[animal, node] = latest[animal, node], frame
                    if before >= 0 and 1 < frame - before <= max_gap + 1:
                        _swing(points[:, animal, node], points[:, animal, centre], before, frame)


@njit(cache=True, nogil=True)
def _bridge(path: Floats, ticks: Floats, start: int, end: int) -> None:
    span = ticks[end] - ticks[start]
    back, ahead = max(start - 2, 0), min(end + 2, len(path) - 1)
    trust = _MOMENTUM / (1 + span / _MOMENTUM_HALVED)
    for axis in range(2):
        chord = path[end, axis] - path[start, axis]
        leaving = (path[start, axis] - path[back, axis]) / max(
            ticks[start] - ticks[back], 1e-9
        ) * span - chord
        arriving = (path[ahead, axis] - path[end, axis]) / max(ticks[ahead] - ticks[end], 1e-9) * span - chord
        leaving = trust * leaving if back < start and np.isfinite(leaving) else 0.0
        arriving = trust * arriving if ahead > end and np.isfinite(arriving) else 0.0
        for frame in range(start + 1, end):
            s = (ticks[frame] - ticks[start]) / span
            path[frame, axis] = (
                path[start, axis] + s * chord + s * (1 - s) * ((1 - s) * leaving - s * arriving)
            )


@njit(cache=True, nogil=True)
def _swing(node: Floats, centre: Floats, start: int, end: int) -> None:
    x0, y0 = node[start, 0] - centre[start, 0], node[start, 1] - centre[start, 1]
    x1, y1 = node[end, 0] - centre[end, 0], node[end, 1] - centre[end, 1]
    turn = np.arctan2(x0 * y1 - y0 * x1, x0 * x1 + y0 * y1)
    for frame in range(start + 1, end):
        if np.isnan(node[frame, 0]):
            s = (frame - start) / (end - start)
            reach, angle = (1 - s) * np.hypot(x0, y0) + s * np.hypot(x1, y1), np.arctan2(y0, x0) + s * turn
            node[frame, 0] = centre[frame, 0] + reach * np.cos(angle)
            node[frame, 1] = centre[frame, 1] + reach * np.sin(angle)


def _fill_headings(tracks: Tracks) -> Floats:
    headings = np.where(tracks.seen[:, :, tracks.skeleton.centre], tracks.headings, np.nan)
    for own in headings.T:
        if (known := np.isfinite(own)).any():
            own[~known] = np.interp(tracks.ticks[~known], tracks.ticks[known], np.unwrap(own[known]))
    return np.where(tracks.present, wrapped(headings), np.nan)


@njit(cache=True, nogil=True)
def _travel_headings(centres: Floats, least: Floats) -> Floats:
    """The direction of the latest travel, held while still. It looks only back, or models would cheat."""
    headings = np.full(centres.shape[:2], np.nan)
    for animal in range(centres.shape[1]):
        x = y = heading = np.nan
        since = 0
        for frame in range(len(centres)):
            dx, dy = centres[frame, animal, 0] - x, centres[frame, animal, 1] - y
            if np.isnan(dx):
                x, y, heading, since = centres[frame, animal, 0], centres[frame, animal, 1], np.nan, frame
            elif dx**2 + dy**2 > least[animal] ** 2:
                if np.isnan(heading):  # before its first move, it is taken to face that way
                    headings[since:frame, animal] = np.arctan2(dy, dx)
                x, y, heading = x + dx, y + dy, np.arctan2(dy, dx)
            headings[frame, animal] = heading
    return headings
