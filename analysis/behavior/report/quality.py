"""What a reader must know before trusting a recording's measures."""

from collections.abc import Iterator, Mapping

import numpy as np
import shapely

from analysis.behavior.inputs.recording import Recording
from analysis.behavior.inputs.sources import Sources
from analysis.behavior.parameters import BehaviorParameters
from analysis.core.arrays import Floats
from analysis.core.result import QualityWarning


def quality_warnings(
    recording: Recording, sources: Sources, zones: Mapping[str, Floats], parameters: BehaviorParameters
) -> list[QualityWarning]:
    found = (*_of_tracks(recording), *_of_setup(recording, sources, zones, parameters))
    return [*recording.warnings, *(QualityWarning(code=code, message=message) for code, message in found)]


def _of_tracks(recording: Recording) -> Iterator[tuple[str, str]]:
    tracks = recording.tracks
    seen = (tracks.present & ~tracks.filled).mean(0)
    if seen.min() < 0.8:
        yield (
            "low_coverage",
            (
                f"Animal {tracks.names[seen.argmin()]} is seen in only {seen.min():.0%} of the frames. "
                "Distances and times leave out long gaps, so compare its means and not its totals."
            ),
        )
    if doubtful := sum(crossing.doubtful for crossing in recording.crossings):
        yield (
            "doubtful_crossings",
            (
                f"Identities are in doubt at {doubtful:,} of {len(recording.crossings):,} crossings. Check "
                "them in the viewer before you use measures of single animals (†)."
            ),
        )
    if jumps := int((np.diff(tracks.jumps, axis=0, prepend=False) & tracks.jumps).sum()):
        yield "jumps", f"Leaps that no animal could make: {jumps:,}. They add nothing to distance or speed."
    if dropped := round(tracks.ticks[-1] + 1 - len(tracks.ticks)):
        yield (
            "uneven_frames",
            (
                f"The video's time stamps are uneven, as if by {abs(dropped):,} dropped frames. Speeds "
                "follow the stamps."
            ),
        )
    if (outside := (recording.wall_distances < -recording.size / 4).sum() / tracks.present.sum()) > 0.005:
        yield (
            "outside_arena",
            f"{outside:.1%} of the positions lie outside the arena. Check its outline in the viewer.",
        )


def _of_setup(
    recording: Recording, sources: Sources, zones: Mapping[str, Floats], parameters: BehaviorParameters
) -> Iterator[tuple[str, str]]:
    units, poses, video = recording.units, sources.poses, sources.video
    if not units.fps:
        stated = (
            f" The file states {units.stated_rate:.4g} frames/s, which files often get wrong."
            if units.stated_rate
            else ""
        )
        yield "no_rate", f"Time is in frames, and freezing is not measured.{stated} Give fps for seconds."
    elif units.stated_rate and abs(units.fps / units.stated_rate - 1) > 0.05:
        yield (
            "rate_differs",
            f"You gave {units.fps:g} frames/s, which is used. The file states {units.stated_rate:.4g}.",
        )
    if units.native == "units":
        yield (
            "no_scale",
            (
                'TRex calls its lengths "cm" even when they come from its default width, so they are '
                "given as plain units, and cm_per_px does not apply. Export NPZ files that hold cm_per_pixel."
            ),
        )
    elif not units.cm:
        yield "no_scale", "Lengths are in pixels. Give cm_per_px for centimetres."
    elif units.native == "cm" and parameters.cm_per_px:
        yield "scale_unused", "The file is in centimetres already, so cm_per_px is not used."
    if recording.arena.origin == "estimated":
        yield (
            "arena_estimated",
            (
                "The arena is estimated from where the animals went, so wall distance, thigmotaxis and "
                "rays are too. Draw it in the viewer, or upload its corners."
            ),
        )
    if not recording.body_length:
        yield (
            "no_body_length",
            (
                "The body length is unknown. For the wall band and for cleaning, "
                f"{recording.size * units.scale:.3g} {units.length} stands in for it. Give body_length."
            ),
        )
    arena = shapely.Polygon(recording.arena.corners)
    if recording.arena.origin != "estimated" and (
        apart := [n for n, z in zones.items() if arena.disjoint(shapely.Polygon(z))]
    ):
        yield (
            "zone_outside",
            f"These zones lie wholly outside the arena: {', '.join(apart)}. Check their coordinates.",
        )
    if poses and poses.robots:
        yield (
            "robots",
            f"{', '.join(poses.robots)} is a robot, and counts as an animal in the group's measures and the "
            "model.",
        )
    if poses and video and not recording.video:
        yield "video_unused", f"{video.name} is not shown, since the tracks are not in its pixels."
    elif poses and video and video.stated_frames:
        last = int(poses.frames.max()) + 1
        if last > video.stated_frames + 1 or 0 < poses.frame_count < video.stated_frames - 1:
            yield (
                "frames_differ",
                (
                    f"The tracks have {poses.frame_count or last:,} frames and the video "
                    f"{video.stated_frames:,}. If the tracker dropped some, its poses will drift out of "
                    "step with the picture. Watch the end."
                ),
            )
    if sources.ignored:
        yield "ignored_files", f"Not used: {', '.join(file.name for file in sources.ignored[:5])}."
