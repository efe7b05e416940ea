"""From detections to the tracks of sperm. Distances are in the working frame's pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from analysis.motility.detection.imaging import HEAD_PX
from analysis.motility.detection.scan import Detections
from analysis.motility.tracking.drift import measure_drift
from analysis.motility.tracking.stitching import chains
from analysis.motility.tracking.tails import beating_tails, is_active
from analysis.motility.tracking.tracks import Drift, Points, Track, lengths
from analysis.vision.linking import link

MAX_GAP_FRAMES = 25
MIN_DETECTIONS = 5
_MIN_RADIUS, _MAX_RADIUS = 22.0, 60.0
_PRECISION = 0.5
_DRIFT_TOLERANCE = 0.6
_EDGE = 6.0  # a still object nearer the edge is cut off, so that its appearance misleads
_SAME_HEAD_PX = 7.5
_SWIM_FRAMES = 25
_EXPLAINED_PX = 30.0  # what moves this near a sperm is its head or its tail
# In log odds of "a sperm", set on VISEM's four donors.
_CLASSIFIER_WEIGHT, _HEATMAP_WEIGHT = 0.9, 1.0
_HEATMAP_BAR = 0.3  # it is trained to propose too much
_MAX_LOGIT = 4.0
_STILL_ODDS, _SWIMMER_ODDS, _BEATING_ODDS = -0.3, 2.0, 1.0
_PLAUSIBLE_ODDS = -1.5  # a piece of track above this may be part of a sperm's
_GAP_DOUBT, _BREVITY_DOUBT, _EDGE_DOUBT = 3.0, 5.0, 2.0
_FAINT_DOUBT, _FAINT_MASS = 8.0, 0.25  # for falling short of this mass; a head has 0.25 to 0.5
_LONE_ODDS, _CLEAR_ODDS, _MANY_CLEAR = -1.2, 2.0, 6
_BRIGHT_FIELD_ODDS = 1.6  # it seldom shows tails, so that the classifier doubts; set on SVIA's first clip


@dataclass
class Candidate:
    rows: NDArray[np.int64]  # of its detections
    track: Track
    classified: NDArray[np.int64]  # its rows in the classifier's scores
    appearance: float  # log odds, from both networks all along the track
    swimming: float = 0.0  # from 0 to 1
    odds: float = 0.0


@dataclass(frozen=True)
class Tracking:
    sperm: list[Candidate]
    debris: float  # objects in an average frame
    unexplained: float  # moving objects in an average frame, with no sperm near
    drift: Drift
    jumps: int


def find_sperm(found: Detections, in_chamber: NDArray[np.bool_]) -> Tracking:
    """`in_chamber` flags the detections that count."""
    radius, jumps = _step_limit_and_jumps(found)
    candidates = [
        _candidate(found, rows) for rows in _linked(found, np.flatnonzero(in_chamber), radius, jumps)
    ]
    # Debris has no beat, whatever a shaken stage makes of its path.
    inert = [
        candidate.appearance < 0 and not is_active(found.around[candidate.classified])
        for candidate in candidates
    ]
    drift = measure_drift([candidate.track for candidate in candidates], _DRIFT_TOLERANCE, inert)
    _weigh(found, candidates, drift)
    plausible = [candidate for candidate in candidates if candidate.odds > _PLAUSIBLE_ODDS]
    candidates = [candidate for candidate in candidates if candidate.odds <= _PLAUSIBLE_ODDS]
    for chain in chains([candidate.track for candidate in plausible], found.size, jumps):
        rows = np.concatenate([plausible[number].rows for number in chain])
        candidates.append(_candidate(found, rows[np.unique(found.frames[rows], return_index=True)[1]]))
    _weigh(found, candidates, drift)
    sperm = _without_duplicates([candidate for candidate in candidates if candidate.odds > 0])
    debris = sum(len(c.track.frames) for c in candidates if c.odds <= 0) / found.frame_count
    sperm.sort(key=lambda candidate: candidate.track.frames[0])
    return Tracking(sperm, debris, _unexplained(found, sperm), drift, len(jumps))


def _linked(
    found: Detections, rows: NDArray[np.int64], radius: float, jumps: NDArray[np.int64]
) -> list[NDArray[np.int64]]:
    """The rows of each track."""
    frames = found.frames[rows]
    # Nothing links across a jump, since the frames on its two sides are not neighbours in time or place.
    spaced = frames + (MAX_GAP_FRAMES + 2) * np.searchsorted(jumps, frames, side="right")
    numbers = link(
        spaced, found.points[rows], search_radius=radius, max_gap=MAX_GAP_FRAMES, precision=_PRECISION
    )
    order = np.argsort(numbers, kind="stable")
    bounds = np.flatnonzero(np.diff(numbers[order], prepend=-1, append=-1))
    shortest = min(MIN_DETECTIONS, found.frame_count)
    return [rows[order[start:end]] for start, end in pairwise(bounds) if end - start >= shortest]


def _candidate(found: Detections, rows: NDArray[np.int64]) -> Candidate:
    classified = np.searchsorted(found.classified, np.intersect1d(found.classified, rows, assume_unique=True))
    proposed = _HEATMAP_WEIGHT * (found.logits[rows].mean() - _HEATMAP_BAR)
    logits = np.clip(found.scores.head[classified], -_MAX_LOGIT, _MAX_LOGIT)
    appearance = proposed + _CLASSIFIER_WEIGHT * logits.sum() / (len(classified) + 0.5)
    track = Track("", found.frames[rows].astype(np.int64), found.points[rows].astype(np.float64))
    return Candidate(rows, track, classified, float(appearance))


def _swimming(points: Points) -> float:
    lag = min(_SWIM_FRAMES, len(points) - 1)
    reach = float(np.median(lengths(points[lag:] - points[: len(points) - lag])))
    return float(np.clip(reach / HEAD_PX * 1.5 - 0.25, 0, 1))


def _weigh(found: Detections, candidates: Sequence[Candidate], drift: Drift) -> None:
    """What swims or beats is nearly always a sperm. A still object must look like one."""
    beating = beating_tails(found, [c.track for c in candidates], [c.classified for c in candidates])
    for candidate, tail_beats in zip(candidates, beating, strict=True):
        candidate.swimming = _swimming(drift.removed_from(candidate.track))
        candidate.track.tail_beats = tail_beats
        frames, points = candidate.track.frames, candidate.track.points
        margin = np.median(np.minimum(points, np.array(found.size) - 1 - points).min(axis=1))
        doubt = _GAP_DOUBT * (1 - len(frames) / (frames[-1] - frames[0] + 1)) + _BREVITY_DOUBT / len(frames)
        doubt += _EDGE_DOUBT * (1 - candidate.swimming) * (margin < _EDGE)
        if len(candidate.classified):
            faintness = _FAINT_MASS - float(found.scores.mass[candidate.classified].mean())
            doubt += _FAINT_DOUBT * (1 - candidate.swimming) * max(faintness, 0)
        alive = max(_SWIMMER_ODDS * candidate.swimming, _BEATING_ODDS * candidate.track.tail_beats)
        candidate.odds = candidate.appearance + _STILL_ODDS + alive - doubt
    # A doubtful object is likely a sperm among many clear ones, moving or not, and unlikely on its own.
    clear = sum(len(c.rows) for c in candidates if c.appearance > _CLEAR_ODDS) / found.frame_count
    prior = np.interp(clear, (0, _MANY_CLEAR), (_LONE_ODDS, 0 if found.bright else _BRIGHT_FIELD_ODDS))
    for candidate in candidates:
        candidate.odds += (1 - candidate.swimming) * float(prior)


def _unexplained(found: Detections, sperm: Sequence[Candidate]) -> float:
    spans = np.array([c.track.frames[[0, -1]] for c in sperm]).reshape(-1, 2)
    counts = []
    for frame, spots in found.moving.items():
        present = (
            sperm[n].track for n in np.flatnonzero((spans[:, 0] <= frame) & (frame <= spans[:, 1])).tolist()
        )
        heads = np.array([track.points[np.searchsorted(track.frames, frame)] for track in present])
        nearest = lengths(spots[:, None] - heads.reshape(-1, 2)).min(axis=1, initial=np.inf)
        counts.append((nearest > _EXPLAINED_PX).sum())
    return float(np.median(counts))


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
