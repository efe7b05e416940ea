"""From a user's files to clean tracks in a known arena."""

from dataclasses import dataclass

import numpy as np

from analysis.behavior.features.ray_casts import nearest_wall
from analysis.behavior.features.units import Units
from analysis.behavior.inputs.arena import Arena, estimate_arena, polygon
from analysis.behavior.inputs.notation import parse_corners, parse_swaps
from analysis.behavior.inputs.sources import Sources, find_units
from analysis.behavior.parameters import RecordingParameters
from analysis.behavior.tracking.assembly import assemble, stand_in_size
from analysis.behavior.tracking.cleaning import Repairs, clean
from analysis.behavior.tracking.crossings import Crossing, apply_swaps, find_crossings
from analysis.behavior.tracking.tracks import Tracks
from analysis.core.arrays import Floats
from analysis.core.errors import InputError
from analysis.core.progress import Progress
from analysis.core.result import QualityWarning
from analysis.io.video.frames import Video

_MOST_OUTSIDE = 0.5


@dataclass
class Recording:
    name: str
    tracks: Tracks
    arena: Arena
    units: Units
    body_length: float | None
    size: float  # the body length, or what stands in for it
    has_pose: bool  # headings come from the body, and not from its travel
    wall_distances: Floats
    repairs: Repairs
    crossings: list[Crossing]
    warnings: list[QualityWarning]
    video: Video | None  # whose pixels the tracks are in


def read_recording(sources: Sources, parameters: RecordingParameters, progress: Progress) -> Recording:
    poses, video, units = sources.poses, sources.video, find_units(sources, parameters)
    corners = polygon(parse_corners(parameters.arena), "The arena") if parameters.arena else sources.arena
    arena = None if corners is None else Arena(corners, "given")
    if poses:
        name, raw = poses.name, assemble(poses, parameters)
        arena = arena or (None if poses.arena is None else Arena(poses.arena, "file"))
    else:
        from analysis.behavior.tracking.video import track_video

        assert video
        name, raw = video.name, track_video(video, parameters, corners, progress)
    progress("Cleaning the tracks", 1)
    tracks = raw.tracks
    swaps = parse_swaps(parameters.swaps or "")
    apply_swaps(raw, swaps)
    size = raw.body_length or stand_in_size(tracks.points, tracks.skeleton, arena.chord if arena else None)
    has_pose = tracks.skeleton.head is not None or bool(np.isfinite(tracks.headings).any())
    repairs = clean(tracks, size, int(parameters.max_gap_s * units.second + 1e-6))
    if not (tracks.present[1:] & tracks.present[:-1]).any():
        raise InputError(
            "No animal is in two frames running, so there is no motion to measure.",
            "Give a position for every frame, or raise max_gap_s.",
            file=name,
        )
    arena = arena or estimate_arena(tracks.centres[tracks.present], size / 4)
    wall_distances = nearest_wall(tracks.centres, arena.corners)[0]
    if (outside := (wall_distances < 0).sum() / tracks.present.sum()) > _MOST_OUTSIDE:
        raise InputError(
            f"{outside:.0%} of its positions lie outside the arena.",
            f"Give the arena in the tracks' own coordinates ({units.native}).",
            file=name,
        )
    return Recording(
        name,
        tracks,
        arena,
        units,
        raw.body_length,
        size,
        has_pose,
        wall_distances,
        repairs,
        find_crossings(raw, size, swaps),
        raw.warnings,
        video if units.native == "px" else None,
    )
