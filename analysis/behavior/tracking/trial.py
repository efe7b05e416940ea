"""From a user's files to a trial: the recordings of all the arenas that were filmed together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.behavior.geometry.notation import Swap, parse_swaps
from analysis.behavior.inputs.arena import Arena
from analysis.behavior.inputs.clip import Clip, OnFrame
from analysis.behavior.inputs.layout import Zones, find_arenas
from analysis.behavior.inputs.sources import Sources, find_units
from analysis.behavior.inputs.units import Units
from analysis.behavior.parameters import RecordingParameters
from analysis.behavior.tracking.assembly import RawTracks, assemble
from analysis.behavior.tracking.recording import Recording, cleaned
from analysis.behavior.tracking.tracks import Tracks, side_by_side
from analysis.core.arrays import Floats
from analysis.core.errors import InputError
from analysis.core.progress import Progress, no_progress
from analysis.io.video.frames import Video

_MOST_OUTSIDE = 0.5  # of the positions; past it, the arena must be in other coordinates
_NO_ZONES = Zones()


@dataclass(frozen=True)
class Trial:
    name: str
    units: Units
    arenas: list[Arena]
    recordings: list[Recording]  # of the arenas in which animals were found; all span the same frames
    zones: Zones
    clip: Clip | None  # in whose pixels the tracks are, from their first frame

    @property
    def video(self) -> Video | None:
        return self.clip.video if self.clip else None

    @property
    def has_several_arenas(self) -> bool:
        return len(self.arenas) > 1

    @cached_property
    def tracks(self) -> Tracks:
        """Of all the animals, arena by arena."""
        return side_by_side([recording.tracks for recording in self.recordings])

    @property
    def size(self) -> float:
        return float(np.median([recording.size for recording in self.recordings]))

    @cached_property
    def drawn_zones(self) -> dict[str, tuple[str, Floats]]:
        """Each outline by its title, with its zone's name."""
        if not (self.zones.repeated and self.has_several_arenas):
            return {name: (name, corners) for name, corners in self.zones.outlines.items()}
        return {
            f"{name} ({recording.arena.name})": (name, corners)
            for recording in self.recordings
            for name, corners in recording.zones.items()
        }


def read_trial(
    sources: Sources,
    parameters: RecordingParameters,
    progress: Progress,
    zones: Zones = _NO_ZONES,
    on_frame: OnFrame = no_progress,
) -> Trial:
    """`on_frame` is shown each frame of a video that is tracked here."""
    arenas, units = find_arenas(sources, parameters), find_units(sources, parameters)
    if sources.poses:
        name, found = sources.poses.name, assemble(sources.poses, parameters, arenas)
        video, first = sources.shown_video, found[0].tracks.first_frame
        clip = Clip(video, first, None) if video else None
    else:
        from analysis.behavior.tracking.video import track_video

        assert sources.video
        clip = Clip(sources.video, parameters.start_frame or 0, parameters.end_frame)
        name, found = sources.video.name, track_video(clip, parameters, arenas, progress, on_frame)
    progress("Cleaning the tracks", 1)
    swaps = _swaps_by_arena(parse_swaps(parameters.swaps or ""), found)
    everything = [cleaned(name, raw, units, own, parameters) for raw, own in zip(found, swaps, strict=True)]
    recordings = [own for own in everything if (own.tracks.present[1:] & own.tracks.present[:-1]).any()]
    _check_usable(name, recordings)
    arenas = arenas or [recording.arena for recording in everything]
    for recording in recordings:
        recording.zones = zones.within(recording.arena, arenas)
    return Trial(name, units, arenas, recordings, zones, clip)


def _swaps_by_arena(swaps: Sequence[Swap], found: Sequence[RawTracks]) -> list[list[Swap]]:
    home = {name: index for index, raw in enumerate(found) for name in raw.tracks.names}
    by_arena: list[list[Swap]] = [[] for _ in found]
    for swap in swaps:
        if unknown := {swap.first, swap.second} - set(home):
            fix = f"Choose from: {', '.join(list(home)[:30])}."
            raise InputError(f"A swap names the animal {min(unknown)!r}.", fix, code="bad_parameter")
        if home[swap.first] != home[swap.second]:
            cause = f"A swap names the animals {swap.first} and {swap.second}, which are in different arenas."
            raise InputError(cause, "Leave it out.", code="bad_parameter")
        by_arena[home[swap.first]].append(swap)
    return by_arena


def _check_usable(name: str, recordings: Sequence[Recording]) -> None:
    if not recordings:
        raise InputError(
            "No animal is in two frames running, so there is no motion to measure.",
            "Give a position for every frame, or raise max_gap_s.",
            file=name,
        )
    walls = np.hstack([recording.wall_distances for recording in recordings])
    if (outside := (walls < 0).sum() / max(np.isfinite(walls).sum(), 1)) > _MOST_OUTSIDE:
        raise InputError(
            f"{outside:.0%} of its positions lie outside the arena.",
            f"Give the arena in the tracks' own coordinates ({recordings[0].units.native}).",
            file=name,
        )
