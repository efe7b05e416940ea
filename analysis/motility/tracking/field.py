"""From a video of a whole field to the tracks of its sperm."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import BinaryIO

import numpy as np

from analysis.core.errors import InputError
from analysis.core.result import QualityWarning
from analysis.io.video.frames import Frame, Video, frame_ticks
from analysis.motility.detection import imaging
from analysis.motility.detection.detector import Detector
from analysis.motility.detection.imaging import ImagingProfile
from analysis.motility.detection.imaging_profile import FramePair, estimate_profile, is_workable
from analysis.motility.detection.scan import read_thumbnail, scan
from analysis.motility.tracking.linking import find_sperm
from analysis.motility.tracking.tracks import Recording, Track

_SURVEY_FRAMES, _SURVEY_LAG = 19, 6
_FIRST_SKIP, _SURVEY_ATTEMPTS = 20, 8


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
    profile, heads_seen = find_profile(video, detector, bright, head_px)
    stamps: list[float] = []
    found = scan(
        detector, video.frames(stamps), profile, threads=threads, thumbnails=thumbnails, on_frame=on_frame
    )
    tracking = find_sperm(found, heads_seen)
    tracks = []
    for number, cell in enumerate(tracking.sperm):
        points = imaging.to_original(cell.track.points, profile)
        track = Track(str(number), cell.track.frames, points, float(1 / (1 + np.exp(-cell.odds))))
        if len(cell.classified):
            track.embedding = found.embeddings[cell.classified].mean(axis=0, dtype=np.float32)
            if thumbnails:
                clearest = cell.classified[found.scores[cell.classified].argmax()]
                track.thumbnail = read_thumbnail(thumbnails, int(clearest))
        tracks.append(track)
    drift = tracking.drift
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
        drift=replace(drift, offsets=drift.offsets / profile.zoom, speed=drift.speed / profile.zoom),
        head_px=profile.head_px if heads_seen else None,
        sharpness=found.sharpness,
        debris=tracking.debris,
        jumps=tracking.jumps,
        warnings=warnings,
    )


def find_profile(
    video: Video, detector: Detector, bright: bool | None = None, head_px: float | None = None
) -> tuple[ImagingProfile, bool]:
    """A recording may open with the lamp off, out of focus, or with no cell in view, so look further on."""
    if head_px and not is_workable((video.height, video.width), head_px):
        raise InputError(
            f"Heads of {head_px:g} px do not suit frames of {video.width} × {video.height} px.",
            "Leave head_px out.",
            file=video.name,
            code="bad_parameter",
        )
    for pairs in _survey_pairs(video.frames()):
        profile, heads_seen = estimate_profile(detector, pairs, bright, head_px)
        if heads_seen:
            break
    return profile, heads_seen


def _survey_pairs(frames: Iterable[Frame]) -> Iterator[list[FramePair]]:
    stream = iter(frames)
    for attempt in range(_SURVEY_ATTEMPTS):
        if not (kept := list(islice(stream, 0, _SURVEY_FRAMES, _SURVEY_LAG))):
            return
        yield list(pairwise(kept)) or [(kept[0], kept[0])]
        for _ in islice(stream, _FIRST_SKIP * 2**attempt):
            pass
