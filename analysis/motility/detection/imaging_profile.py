"""Working out a video's polarity, magnification and contrast from a few of its frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.io.video.frames import MAX_FRAME_PIXELS, MIN_SIDE, Frame
from analysis.motility.detection import imaging
from analysis.motility.detection.detector import Detector
from analysis.motility.detection.imaging import HEAD_PX, ImagingProfile

HEAD_SIZES = (4.0, 6.3, 10.0, 16.0, 25.0, 40.0, 64.0)
_WINDOW_PX = 448  # of the working frame, so that every size costs alike
_SPOTS_CLASSIFIED = 14
_CLOSE_ENOUGH = 0.12  # in log size; a frame that needs no scaling is faster and sharper
_MIN_EVIDENCE = 0.25
_MIN_SIGNAL_TO_NOISE = 14  # against the median deviation
_MOVED_SHARE = 0.4  # of a spot's contrast

FramePair = tuple[Frame, Frame]
"""A frame, and one some frames later."""


@dataclass(frozen=True)
class _Hypothesis:
    profile: ImagingProfile
    weights: NDArray[np.float64]  # how much each spot is like a head under this profile
    log_sizes: NDArray[np.float64]
    contrasts: NDArray[np.float64]

    @property
    def evidence(self) -> float:
        return float(self.weights.sum())

    def refined(self) -> ImagingProfile:
        if self.evidence < 1e-3:
            return self.profile
        size, contrast = (
            float(np.quantile(values, 0.5, weights=self.weights**2, method="inverted_cdf"))
            for values in (self.log_sizes, self.contrasts)
        )
        head_px = float(np.clip(self.profile.head_px * np.exp(size), 3.0, 1.5 * HEAD_SIZES[-1]))
        return ImagingProfile(self.profile.bright, head_px, max(contrast, imaging.MIN_CONTRAST))


def estimate_profile(
    detector: Detector, pairs: Sequence[FramePair], bright: bool | None = None, head_px: float | None = None
) -> tuple[ImagingProfile, bool]:
    """The profile under which the most spots are heads, and whether any heads bear it out."""
    shape = pairs[0][0].shape
    sizes = [head_px] if head_px else [size for size in HEAD_SIZES if is_workable(shape, size)]
    profiles = [
        ImagingProfile(sign, size)
        for sign in ([True, False] if bright is None else [bright])
        for size in sizes
    ]
    first = sorted(
        (_try(detector, pairs[-1:], profile) for profile in profiles), key=lambda trial: -trial.evidence
    )
    leaders = [trial for trial in first[:3] if trial.evidence >= 0.4 * first[0].evidence]
    if first[0].evidence < 2:  # a sparse field: one window of one frame may have missed every cell
        leaders = first
    retried = [
        trial.profile if head_px else replace(trial.profile, head_px=trial.refined().head_px)
        for trial in leaders
    ]
    best = max((_try(detector, pairs, profile) for profile in retried), key=lambda trial: trial.evidence)
    profile, found = best.refined(), best.evidence >= _MIN_EVIDENCE * len(pairs)
    if head_px or abs(np.log(profile.zoom)) < _CLOSE_ENOUGH or not is_workable(shape, profile.head_px):
        profile = replace(profile, head_px=head_px or HEAD_PX)
    return profile, found


def is_workable(shape: tuple[int, ...], head_px: float) -> bool:
    """Whether frames stay within the limits of size once they are scaled for heads of this length."""
    zoom = HEAD_PX / head_px
    return min(shape) * zoom >= MIN_SIDE and shape[0] * shape[1] * zoom**2 <= MAX_FRAME_PIXELS


def _try(detector: Detector, pairs: Sequence[FramePair], profile: ImagingProfile) -> _Hypothesis:
    weights, log_sizes, contrasts = [], [], []
    for number, pair in enumerate(pairs):
        frame, later = (imaging.working_frame(_window(f, profile, number), profile) for f in pair)
        if min(frame.shape) < MIN_SIDE // 2:
            continue
        half = imaging.halve(frame)
        level = imaging.background(half)
        flat = half - level
        # In an empty field the strongest spots are noise, which must not be enlarged into heads.
        faintest = max(_MIN_SIGNAL_TO_NOISE * float(np.median(np.abs(flat[::3, ::3]))), imaging.MIN_CONTRAST)
        contrast = max(imaging.strongest_contrast(flat), faintest)
        found = detector.propose(frame, half, level, contrast)
        points = found[np.argsort(-found[:, 2])[:_SPOTS_CLASSIFIED], :2]
        scores = detector.classify(frame, level, contrast, points)
        heights = imaging.head_contrast(flat, points)
        change = imaging.head_contrast(
            np.asarray(cv2.subtract(half, imaging.halve(later)), np.float32), points
        )
        # Debris can look like heads at some other size, but it does not swim.
        moved = change > _MOVED_SHARE * heights
        weights.append((heights >= faintest) * (1 + moved) / (1 + np.exp(-scores.fit.astype(np.float64))))
        log_sizes.append(scores.log_size)
        contrasts.append(heights)
    return _Hypothesis(
        profile, *(np.concatenate([np.empty(0), *parts]) for parts in (weights, log_sizes, contrasts))
    )


def _window(frame: Frame, profile: ImagingProfile, number: int) -> Frame:
    """The middle of the frame, then towards one corner and the other."""
    size = round(_WINDOW_PX / profile.zoom)
    top, left = (round(max(side - size, 0) * (0.5, 0.1, 0.9)[number % 3]) for side in frame.shape)
    return frame[top : top + size, left : left + size]
