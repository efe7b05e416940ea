"""From a video of a whole field to the tracks of its sperm."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from analysis.core.result import QualityWarning
from analysis.io.frames import Frame, Video, frame_ticks
from analysis.motility.detection import imaging
from analysis.motility.detection.detector import Detector
from analysis.motility.detection.imaging import HEAD_PX
from analysis.motility.detection.scan import Scan, read_thumbnail, scan
from analysis.motility.detection.survey import FramePair, survey
from analysis.motility.drift import measure_drift
from analysis.motility.tracks import Drift, Recording, Track, lengths
from analysis.vision.linking import link

# Distances are in pixels of the working frame, where a head is HEAD_PX long.
MAX_GAP_FRAMES = 25
MIN_DETECTIONS = 5
_PRECISION = 0.8
_DRIFT_TOLERANCE = 0.6
_SWIM_FRAMES = 25
_SWIMMER_ODDS = 3.0  # log odds that swimming adds to "a sperm"
_STILL_ODDS = -0.5
_SURVEY_FRAMES, _SURVEY_LAG = 21, 6
_SURVEY_AGAIN_EVERY, _SURVEY_ATTEMPTS = 50, 6


def track_field(
    video: Video,
    detector: Detector,
    *,
    bright: bool | None = None,
    head_px: float | None = None,
    threads: int = 1,
    thumbnails: BinaryIO | None = None,
    on_frame: Callable[[int], None] = lambda _: None,
) -> Recording:
    """`thumbnails` is an empty scratch file."""
    # A recording may open with the lamp off, out of focus, or with no cell in view.
    for pairs in _survey_pairs(video.frames()):
        look, heads_seen = survey(detector, pairs, bright, head_px)
        if heads_seen:
            break
    stamps: list[float] = []
    found = scan(
        detector, video.frames(stamps), look, threads=threads, thumbnails=thumbnails, on_frame=on_frame
    )
    radius, jumps = _step_limit_and_jumps(found)
    # Nothing links across a jump, since the frames on its two sides are not neighbours in time or place.
    spaced = found.frames + (MAX_GAP_FRAMES + 2) * np.searchsorted(jumps, found.frames, side="right")
    numbers = link(spaced, found.points, search_radius=radius, max_gap=MAX_GAP_FRAMES, precision=_PRECISION)
    order = np.argsort(numbers, kind="stable")
    bounds = np.flatnonzero(np.diff(numbers[order], prepend=-1, append=-1))
    shortest = min(MIN_DETECTIONS, found.frame_count)
    members = [order[start:end] for start, end in pairwise(bounds) if end - start >= shortest]
    objects = [
        Track("", found.frames[m].astype(np.int64), found.points[m].astype(np.float64)) for m in members
    ]
    drift = measure_drift(objects, _DRIFT_TOLERANCE)

    tracks: list[Track] = []
    debris = 0
    verdict_of = np.full(len(numbers), -1)
    verdict_of[found.judged] = np.arange(len(found.judged))
    for track, rows in zip(objects, members, strict=True):
        judged = verdict_of[rows][verdict_of[rows] >= 0]
        odds = _sperm_odds(track, drift, found.logits[rows], found.verdicts[judged])
        if odds <= 0:
            debris += len(rows)
            continue
        track.name, track.confidence = str(len(tracks)), float(1 / (1 + np.exp(-odds)))
        track.points = imaging.to_original(track.points, look)
        if len(judged):
            track.embedding = found.embeddings[judged].mean(axis=0, dtype=np.float32)
            if thumbnails:
                track.thumbnail = read_thumbnail(thumbnails, int(judged[found.verdicts[judged].argmax()]))
        tracks.append(track)
    warnings = []
    if tracks and not heads_seen:
        message = (
            "Few objects look clearly like sperm heads, so the size and polarity of heads are uncertain. "
            "Check the tracks against the video; set head_px and polarity if they are wrong."
        )
        warnings.append(QualityWarning(code="uncertain_heads", message=message, source=video.name))
    return Recording(
        source=video.name,
        kind="field",
        tracks=tracks,
        frame_count=found.frame_count,
        video=video,
        ticks=frame_ticks(stamps),
        drift=replace(drift, offsets=drift.offsets / look.zoom, speed=drift.speed / look.zoom),
        head_px=look.head_px if heads_seen else None,
        sharpness=found.sharpness,
        debris=debris / found.frame_count,
        jumps=len(jumps),
        warnings=warnings,
    )


def _survey_pairs(frames: Iterable[Frame]) -> Iterator[list[FramePair]]:
    stream = iter(frames)
    for _ in range(_SURVEY_ATTEMPTS):
        if not (opening := list(islice(stream, _SURVEY_FRAMES))):
            return
        kept = opening[::_SURVEY_LAG] if len(opening) > _SURVEY_LAG else [opening[0], opening[-1]]
        yield list(pairwise(kept))
        for _ in islice(stream, _SURVEY_AGAIN_EVERY):
            pass


def _sperm_odds(
    track: Track, drift: Drift, logits: NDArray[np.float32], verdicts: NDArray[np.float32]
) -> float:
    """Log odds from the looks of an object all along its track, and from whether it swims."""
    points = drift.removed_from(track)
    lag = min(_SWIM_FRAMES, len(points) - 1)
    reach = float(np.median(lengths(points[lag:] - points[: len(points) - lag])))
    swimming = np.clip(reach / HEAD_PX - 0.25, 0, 1)
    proposed = float(logits.mean())
    looks = (np.clip(verdicts, -4, 4).sum() + proposed) / (len(verdicts) + 1)
    seen = len(points) / (track.frames[-1] - track.frames[0] + 1)
    return float(looks + _STILL_ODDS + _SWIMMER_ODDS * swimming - 3 * (1 - seen) - 5 / len(points))


def _step_limit_and_jumps(found: Scan) -> tuple[float, NDArray[np.int64]]:
    """A search radius that suits how far cells move here, and the frames that do not follow on."""
    starts = np.searchsorted(found.frames, np.arange(found.frame_count + 1))
    sure = found.logits > 0
    steps = [np.empty(0)]
    for frame in range(1, found.frame_count):
        before, now = slice(starts[frame - 1], starts[frame]), slice(starts[frame], starts[frame + 1])
        heads = found.points[now][sure[now]]
        heads = heads[:: len(heads) // 64 + 1]
        steps.append(lengths(heads[:, None] - found.points[before]).min(axis=1, initial=1e3))
    every = np.concatenate(steps)
    if not len(every):
        return 1.5 * HEAD_PX, np.empty(0, np.int64)
    usual = float(np.quantile(every, 0.85))
    radius = float(np.clip(3 * usual, 1.5 * HEAD_PX, 4 * HEAD_PX))
    lost = np.array([(step > 0.7 * radius).sum() for step in steps])
    counts = np.array([len(step) for step in steps])
    expected = float(np.median(lost))
    return radius, np.flatnonzero(lost >= np.maximum(4, 0.2 * counts) + 3 * expected)
