"""From proposals to the tracks of sperm. Distances are in the working frame's pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from analysis.motility.detection.imaging import HEAD_PX
from analysis.motility.detection.scan import Detections
from analysis.motility.tracking.drift import measure_drift
from analysis.motility.tracking.tracks import Drift, Track, lengths
from analysis.vision.linking import link

MAX_GAP_FRAMES = 25
MIN_DETECTIONS = 5
_MIN_RADIUS, _MAX_RADIUS = 22.0, 60.0
_PRECISION = 0.5
_DRIFT_TOLERANCE = 0.6
_EDGE = 6.0  # a still object nearer the edge is cut off, so that its appearance misleads
_SAME_HEAD_PX = 7.5
_SWIM_FRAMES = 25
# In log odds of "a sperm".
_CLASSIFIER_WEIGHT, _HEATMAP_WEIGHT = 0.9, 0.5
_HEATMAP_BAR = 0.3  # it is trained to propose too much
_SWIMMER_ODDS = 2.5
_MASS_ODDS, _SMALL_SHARE = 8.0, 0.7  # for falling short of this share of a usual head's mass
_STILL_ODDS = -0.3
_USUAL_SWIMMER_APPEARANCE = 2.5
_TRUST_IN_SWIMMERS, _MAX_SHIFT = 0.6, 1.5


@dataclass
class Candidate:
    track: Track
    classified: NDArray[np.int64]  # its rows in the found's scores
    appearance: float  # log odds, from both networks all along the track
    swimming: float  # from 0 to 1
    mass: float | None
    odds: float = 0.0


@dataclass(frozen=True)
class Tracking:
    sperm: list[Candidate]
    debris: float  # objects in an average frame
    drift: Drift
    jumps: int


def find_sperm(found: Detections, heads_seen: bool = True) -> Tracking:
    """Where the profile found no heads, what seems to swim is noise, so that only appearance counts."""
    radius, jumps = _step_limit_and_jumps(found)
    # Nothing links across a jump, since the frames on its two sides are not neighbours in time or place.
    spaced = found.frames + (MAX_GAP_FRAMES + 2) * np.searchsorted(jumps, found.frames, side="right")
    margins = np.minimum(found.points, np.array(found.size, np.float32) - 1 - found.points).min(axis=1)
    numbers = link(spaced, found.points, search_radius=radius, max_gap=MAX_GAP_FRAMES, precision=_PRECISION)
    rows = np.argsort(numbers, kind="stable")
    bounds = np.flatnonzero(np.diff(numbers[rows], prepend=-1, append=-1))
    shortest = min(MIN_DETECTIONS, found.frame_count)
    members = [rows[start:end] for start, end in pairwise(bounds) if end - start >= shortest]
    tracks = [
        Track("", found.frames[m].astype(np.int64), found.points[m].astype(np.float64)) for m in members
    ]
    drift = measure_drift(tracks, _DRIFT_TOLERANCE)
    candidates = [_candidate(found, own, track, drift) for own, track in zip(members, tracks, strict=True)]
    if not heads_seen:
        candidates = [replace(candidate, swimming=0.0) for candidate in candidates]
    _weigh(candidates, [float(np.median(margins[own])) for own in members])
    sperm = _without_duplicates([candidate for candidate in candidates if candidate.odds > 0])
    debris = sum(len(c.track.frames) for c in candidates if c.odds <= 0) / found.frame_count
    return Tracking(sorted(sperm, key=lambda c: c.track.frames[0]), debris, drift, len(jumps))


def _candidate(found: Detections, rows: NDArray[np.int64], track: Track, drift: Drift) -> Candidate:
    places = np.searchsorted(found.classified, rows).clip(max=len(found.classified) - 1)
    classified = places[found.classified[places] == rows] if len(found.classified) else rows[:0]
    proposed = _HEATMAP_WEIGHT * (found.logits[rows].mean() - _HEATMAP_BAR)
    appearance = proposed + _CLASSIFIER_WEIGHT * np.clip(found.scores[classified], -4, 4).sum() / (
        len(classified) + 0.5
    )
    points = drift.removed_from(track)
    lag = min(_SWIM_FRAMES, len(points) - 1)
    reach = float(np.median(lengths(points[lag:] - points[: len(points) - lag])))
    swimming = float(np.clip(reach / HEAD_PX * 1.5 - 0.25, 0, 1))
    return Candidate(
        track,
        classified,
        float(appearance),
        swimming,
        float(found.masses[classified].mean()) if len(classified) else None,
    )


def _weigh(candidates: list[Candidate], margins: list[float]) -> None:
    """What swims is nearly always a sperm, so its appearance shows what to ask of still objects here."""
    swimmers = [c for c in candidates if c.swimming == 1 and len(c.classified) >= 2]
    shift = 0.0
    if swimmers:
        usual = _median([c.appearance for c in swimmers], [len(c.classified) for c in swimmers])
        shift = (
            _TRUST_IN_SWIMMERS
            * len(swimmers)
            / (len(swimmers) + 2)
            * float(_USUAL_SWIMMER_APPEARANCE - usual)
        )
    shift = min(shift, _MAX_SHIFT)
    clear = [
        (c.mass, len(c.classified)) for c in candidates if c.mass and c.mass > 0 and c.appearance + shift > 1
    ]
    usual_mass = _median(*zip(*clear, strict=True)) if clear else None
    for candidate, margin in zip(candidates, margins, strict=True):
        frames = candidate.track.frames
        doubt = 3 * (1 - len(frames) / (frames[-1] - frames[0] + 1)) + 5 / len(frames)
        doubt += 2 * (1 - candidate.swimming) * (margin < _EDGE)
        if usual_mass and candidate.mass is not None:
            # The networks must allow for any magnification, but within one video heads are much alike.
            doubt += _MASS_ODDS * float(np.clip(_SMALL_SHARE - candidate.mass / usual_mass, 0, 0.5))
        candidate.odds = (
            candidate.appearance + shift + _STILL_ODDS + _SWIMMER_ODDS * candidate.swimming - doubt
        )


def _median(values: Sequence[float], weights: Sequence[float]) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _without_duplicates(candidates: list[Candidate]) -> list[Candidate]:
    """Drop a track that mostly rides on a longer one: a midpiece, or a head that shows two spots."""
    kept: list[Candidate] = []
    spans = np.zeros((len(candidates), 6))  # first and last frame, then the corners of a box
    for candidate in sorted(candidates, key=lambda c: -len(c.track.frames)):
        frames, points = candidate.track.frames, candidate.track.points
        low, high = np.append(frames[0], points.min(axis=0)), np.append(frames[-1], points.max(axis=0))
        slack = (0, _SAME_HEAD_PX, _SAME_HEAD_PX)
        earlier = spans[: len(kept)]
        near = np.zeros(len(frames), bool)
        for index in np.flatnonzero(
            ((earlier[:, :3] <= high + slack) & (earlier[:, 3:] >= low - slack)).all(axis=1)
        ):
            other = kept[index].track
            places = np.searchsorted(other.frames, frames).clip(max=len(other.frames) - 1)
            near |= (np.abs(other.frames[places] - frames) <= 3) & (
                lengths(other.points[places] - points) < _SAME_HEAD_PX
            )
        if near.mean() < 0.6:
            spans[len(kept)] = (*low, *high)
            kept.append(candidate)
    return kept


def _step_limit_and_jumps(found: Detections) -> tuple[float, NDArray[np.int64]]:
    """A search radius that suits how far cells move here, and the frames that do not follow on."""
    starts = np.searchsorted(found.frames, np.arange(found.frame_count + 1))
    sure = found.logits > 0
    places = found.points[:, 0] + 1j * found.points[:, 1]
    steps = [np.empty(0)]
    for frame in range(1, found.frame_count):
        before, now = slice(starts[frame - 1], starts[frame]), slice(starts[frame], starts[frame + 1])
        heads = places[now][sure[now]]
        heads = heads[:: len(heads) // 64 + 1]
        steps.append(np.abs(heads[:, None] - places[before]).min(axis=1, initial=1e3))
    every = np.concatenate(steps)
    if not len(every):
        return _MIN_RADIUS, np.empty(0, np.int64)
    radius = float(np.clip(5 * np.quantile(every, 0.85), _MIN_RADIUS, _MAX_RADIUS))
    lost = np.array([(step > 0.45 * radius).sum() for step in steps])
    counts = np.array([len(step) for step in steps])
    return radius, np.flatnonzero(lost >= np.maximum(4, 0.2 * counts) + 3 * np.median(lost))
