"""A video's bodies, linked, turned head first, and named."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from analysis.behavior.detection import bodies as columns
from analysis.behavior.detection.bodies import LANES, STATIONS, BodyFinder
from analysis.behavior.detection.scene import Scene, sample_frames, study
from analysis.behavior.inputs.arena import Arena
from analysis.behavior.parameters import RecordingParameters
from analysis.behavior.tracking.appearance import identify
from analysis.behavior.tracking.assembly import RawTracks, check_size, empty_tracks
from analysis.behavior.tracking.cleaning import body_length, reversals
from analysis.behavior.tracking.skeleton import HEAD_CENTRE_TAIL
from analysis.behavior.tracking.stitching import DROPPED, Fragments, usual_speed
from analysis.behavior.tracking.tracks import lengths, unit_vectors
from analysis.core.arrays import Flags, Floats, Integers
from analysis.core.errors import InputError
from analysis.core.progress import Progress
from analysis.core.result import QualityWarning
from analysis.io.poses.poses import numbered
from analysis.io.video.frames import MAX_FRAMES, Frame, Video, frame_ticks
from analysis.io.video.reader import VideoFile
from analysis.vision.linking import link

_STUDY_SHARE = 0.35
_KEY_FRAMES = 24
_POSE = [columns.FRONT_X, columns.FRONT_Y, columns.X, columns.Y, columns.BACK_X, columns.BACK_Y]


def track_video(
    video: Video, parameters: RecordingParameters, arenas: list[Arena], progress: Progress
) -> list[RawTracks]:
    found = [_track_arena(video, parameters, arena, progress) for arena in [*arenas] or (None,)]
    numbers = count()
    for raw in found:
        raw.tracks.names = [str(next(numbers)) for _ in raw.tracks.names]
    return found


def _track_arena(
    video: Video, parameters: RecordingParameters, arena: Arena | None, progress: Progress
) -> RawTracks:
    start = parameters.start_frame or 0
    stop = None if parameters.end_frame is None else parameters.end_frame + 1
    stamps: list[float] = []

    def frames(stage: str, low: float, high: float) -> Iterator[Frame]:
        stamps.clear()
        for number, frame in enumerate(islice(video.frames(stamps), stop)):
            expected = min(stop or np.inf, video.stated_frames or number + 1000)
            progress(stage, low + (high - low) * min(number / expected, 1))
            if number >= start:
                yield frame

    keys = video.key_frames(_KEY_FRAMES, start, stop) if isinstance(video, VideoFile) else None
    studied = 0 if keys else _STUDY_SHARE
    samples = sample_frames(keys or frames("Finding the background", 0, studied))
    if len(samples) < 2:
        fix = "Lower start_frame." if start else "Give a video."
        raise InputError(
            f"It has {len(stamps):,} frames, which leaves no motion to see.", fix, file=video.name
        )
    scene = study(samples, parameters.animals, arena.corners if arena else None)
    del samples
    if scene is None:
        raise InputError(
            f"Nothing like an animal moves in it{'' if arena is None else ', inside the arena'}.",
            "Film from a fixed camera, with the animals darker or lighter than the floor.",
            file=video.name,
            code="nothing_found",
        )
    check_size(video.name, min(stop or MAX_FRAMES, video.stated_frames or 0) - start, scene.animals, 3)
    numbers, bodies, descriptors = _find_bodies(scene, frames("Tracking the animals", studied, 1))
    tracks = empty_tracks(video.name, len(stamps) - start, numbered(scene.animals), HEAD_CENTRE_TAIL, start)
    tracks.ticks = frame_ticks(stamps[start:])
    places, alone = bodies[:, :2], bodies[:, columns.TOUCHING] == 0
    linked = link(numbers, places, search_radius=1.5 * scene.length, max_gap=5, precision=scene.length / 15)
    backwards = _backwards(numbers, linked, bodies, scene.length)
    poses = bodies[:, _POSE].reshape(-1, 3, 2)
    poses[backwards] = poses[backwards, ::-1]
    pictured = descriptors[:, : STATIONS * LANES].reshape(-1, STATIONS, LANES)
    pictured[backwards] = pictured[backwards, ::-1]

    owners, fragment_at = np.full(len(numbers), DROPPED), np.full(tracks.headings.shape, -1)
    costs = np.zeros((1, scene.animals))
    if alone.any():
        unsure = _unsure_links(numbers, linked, places, scene.length)
        fragments = Fragments.cut(numbers[alone], linked[alone], places[alone], unsure[alone])
        speed = usual_speed(fragments, places[alone], numbers[alone])
        named, costs = identify(fragments, descriptors[alone], scene.animals, scene.length, speed)
        owners[alone] = named[fragments.of_row]
        kept = owners[alone] != DROPPED
        fragment_at[numbers[alone][kept], owners[alone][kept]] = fragments.of_row[kept]
    _name_the_rest(owners, numbers, linked, places, tracks.headings.shape, scene.length)
    kept, touching = owners != DROPPED, np.zeros(tracks.headings.shape, bool)
    tracks.points[numbers[kept], owners[kept]] = poses[kept]
    touching[numbers[kept], owners[kept]] = ~alone[kept]
    length = parameters.body_length or body_length(poses[alone] if alone.any() else poses, HEAD_CENTRE_TAIL)
    warnings = []
    if parameters.animals is None:
        message = (
            f"{scene.animals} animals were counted in the video. If that is wrong, give animals and "
            "run again."
        )
        warnings.append(QualityWarning(code="animals_counted", message=message))
    return RawTracks(tracks, length, arena, warnings, touching, (costs, fragment_at))


def _find_bodies(scene: Scene, frames: Iterator[Frame]) -> tuple[Integers, Floats, NDArray[Any]]:
    finder, bodies, descriptors = BodyFinder(scene), [], []
    for frame in frames:
        found, descriptor = finder.find(frame)
        bodies.append(found[:, : columns.BACK_Y + 1].copy())
        descriptors.append(descriptor.astype(np.float16))
    return (
        np.repeat(np.arange(len(bodies)), list(map(len, bodies))),
        np.concatenate(bodies),
        np.concatenate(descriptors),
    )


def _backwards(frames: Integers, linked: Integers, bodies: Floats, length: float) -> Flags:
    """Which bodies have their head at the back. Shape tells the ends apart, and travel tells which is the
    head.
    """
    order = np.lexsort((frames, linked))
    angles, skews = bodies[order, columns.ANGLE], bodies[order, columns.SKEW]
    follows = (np.diff(linked[order], prepend=-1) == 0) & (np.diff(frames[order], prepend=0) < 3)
    steps = np.diff(bodies[order, :2], axis=0, prepend=0) * follows[:, None]
    travel = np.tanh((steps * unit_vectors(angles)).sum(1) / (0.05 * length))
    shape = np.tanh(skews / max(float(np.abs(skews).mean()), 0.03))
    agreement = (shape * travel).sum() / (np.abs(shape * travel).sum() + 1e-9)
    # Fish are heavier at the head, which stands until travel clearly says otherwise.
    doubt = (-1 if agreement < -0.3 else 1) * 0.5 * shape + 0.15 * travel
    backwards = np.empty(len(order), bool)
    backwards[order] = reversals(angles, follows.astype(np.float64), doubt, 0.0)
    return backwards


def _unsure_links(frames: Integers, linked: Integers, places: Floats, length: float) -> Flags:
    """Where another body is about as near to a track's last place as the one that it was given."""
    order = np.lexsort((frames, linked))
    before = np.empty(len(order), np.int64)
    before[order] = np.roll(order, 1)
    steps, unsure = lengths(places - places[before]), np.zeros(len(order), bool)
    for row in np.flatnonzero(steps > length / 8):
        low, high = np.searchsorted(frames, [frames[row], frames[row] + 1])
        unsure[row] = (lengths(places[low:high] - places[before[row]]) < 1.5 * steps[row]).sum() > 1
    return unsure | (steps > length)


def _name_the_rest(
    owners: Integers,
    frames: Integers,
    linked: Integers,
    places: Floats,
    shape: tuple[int, ...],
    length: float,
) -> None:
    """Give touching bodies to the animals that are unseen, by the tracks on which those left and return."""
    length_in_frames, animals = shape
    rows = np.full(shape, -1)
    rows[frames[owners != DROPPED], owners[owners != DROPPED]] = np.flatnonzero(owners != DROPPED)
    last = np.maximum.accumulate(rows, axis=0)
    following = np.minimum.accumulate(np.where(rows < 0, len(frames), rows)[::-1], axis=0)[::-1]
    bounds, latest = np.searchsorted(frames, np.arange(length_in_frames + 1)), np.full(animals, -1)
    for frame in np.unique(frames[owners == DROPPED]):
        free = bounds[frame] + np.flatnonzero(owners[bounds[frame] : bounds[frame + 1]] == DROPPED)
        unseen = np.flatnonzero(rows[frame] < 0)
        latest = np.maximum(latest, last[frame])
        costs = np.zeros((len(unseen), len(free)))
        for ends, weight in ((latest[unseen], 0.5), (last[frame, unseen], 1), (following[frame, unseen], 1)):
            known = (ends >= 0) & (ends < len(frames))
            ends = ends[known, None]
            apart = lengths(places[ends] - places[free]) / length
            costs[known] += (
                weight * (apart**2 + 0.5 * (linked[ends] != linked[free])) / np.abs(frames[ends] - frame)
            )
        chosen, taken = linear_sum_assignment(costs)
        owners[free[taken]], latest[unseen[chosen]] = unseen[chosen], free[taken]
