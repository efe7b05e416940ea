"""When each animal is in each zone, and when it is out of view in a hidden one."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import shapely

from analysis.behavior.geometry.ray_casts import nearest_wall
from analysis.behavior.geometry.vectors import latest_and_next, unit_vectors
from analysis.behavior.tracking.recording import Recording
from analysis.core.arrays import Flags, Floats
from analysis.core.errors import InputError

_AT_THE_EDGE = 1.0  # body lengths from a zone, within which an animal that vanishes has gone into it
_WELL_INSIDE = 0.25  # body lengths
_MOST_SEEN_INSIDE = 0.1  # of the time out of view, for a zone to be taken for a shelter


class Occupancy(NamedTuple):
    """(frames, animals)."""

    inside: Flags  # seen or hidden
    hidden: Flags
    entries: Flags


def zone_occupancy(
    recording: Recording, by_nose: bool, hidden_zones: Collection[str]
) -> dict[str, Occupancy]:
    if not recording.zones:
        return {}
    tracks = recording.tracks
    points = _noses(recording) if by_nose else tracks.centres
    hidden = _hidden(recording, hidden_zones)
    located = np.logical_or.reduce([tracks.present, *hidden.values()])
    latest, found = np.maximum(latest_and_next(located)[0], 0), {}
    for name, corners in recording.zones.items():
        out_of_view = hidden.get(name, np.zeros_like(located))
        seen_inside = shapely.intersects_xy(shapely.Polygon(corners), points[..., 0], points[..., 1])
        inside = seen_inside & tracks.present | out_of_view
        held = np.take_along_axis(inside, latest, 0)  # a gap does not end a visit
        found[name] = Occupancy(inside, out_of_view, held & np.diff(held, axis=0, prepend=False))
    return found


def _noses(recording: Recording) -> Floats:
    tracks = recording.tracks
    if not recording.has_pose:
        fix = "Set zone_entry to centre."
        raise InputError("Its tracks have no nose, head or heading.", fix, file=recording.name)
    ahead = tracks.centres + np.nan_to_num(unit_vectors(tracks.headings)) * recording.sizes[:, None] / 2
    if tracks.skeleton.head is None:
        return ahead
    heads = tracks.points[:, :, tracks.skeleton.head]
    return np.where(np.isnan(heads), ahead, heads)


def _hidden(recording: Recording, stated: Collection[str]) -> dict[str, Flags]:
    """Each gap in a track goes to the nearest hidden zone, if it starts at that zone's edge. So does an
    animal there of which less than half shows.

    In a video, a zone is hidden without being stated if animals vanish into it, come out of it again, and
    are hardly ever seen inside.
    """
    tracks, nearness = recording.tracks, {}
    latest, following = latest_and_next(tracks.present)
    before = np.where(latest >= 0, latest, following).clip(0, len(latest) - 1)
    after = np.where(following < len(latest), following, before)
    for name, corners in recording.zones.items():
        if name not in stated and not recording.from_video:
            continue
        depths = nearest_wall(tracks.centres, corners)[0] / recording.sizes
        entered, left = (np.take_along_axis(depths, frames, 0) for frames in (before, after))
        vanished = ~tracks.present & (entered > -_AT_THE_EDGE)
        out_of_view = (vanished & (left > -_AT_THE_EDGE)).sum()
        if name in stated or (depths > _WELL_INSIDE).sum() < _MOST_SEEN_INSIDE * out_of_view:
            nearness[name] = np.where(
                vanished | recording.half_seen & (depths > -_AT_THE_EDGE / 2), entered, -np.inf
            )
    if not nearness:
        return {}
    nearest = np.argmax(list(nearness.values()), axis=0)
    return {name: (nearest == n) & np.isfinite(own) for n, (name, own) in enumerate(nearness.items())}
