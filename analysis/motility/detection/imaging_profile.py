"""Working out a video's polarity, magnification and contrast from a few of its frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.io.video.frames import MAX_FRAME_PIXELS, MIN_SIDE, Frame
from analysis.motility.detection import imaging
from analysis.motility.detection.detector import Detector
from analysis.motility.detection.imaging import HEAD_PX, HEAD_UM, Clipping, ImagingProfile

HEAD_SIZES = (4.0, 6.3, 10.0, 16.0, 25.0, 40.0, 64.0)
_SCALE_BOUND = 0.45  # in log size: how far heads may be from what the stated scale makes them
_SCALE_PULL = 0.2  # in log size: an estimate this near is no better than the stated scale
_CLOSE_ENOUGH = 0.12  # in log size; a frame that needs no scaling is faster and sharper
_WINDOW_PX = 448  # of the working frame, so that every size costs alike
_SPOTS_CLASSIFIED = 12
_MIN_SIGNAL_TO_NOISE = 14  # against the median deviation
_MOVED_SHARE = 0.4  # of a spot's contrast
_SWIMMER_WEIGHT = 3  # debris can look like heads at some other size, but it does not swim
_PHASE_CONTRAST, _BRIGHT_FIELD = 1.4, 0.45  # a head's usual contrast, over the background's light
_PLATEAU = 8  # grey levels by which compression dents a clipped head
# The share of a head's contrast that clipping took, by the width of its white core in px; from VISEM.
_CLIPPED_WIDTHS, _CLIPPED_SHARES = (4.0, 5.0, 8.0), (0.0, 0.45, 1.1)
# Evidence counts clear, still heads in a window.
_SOME_EVIDENCE, _CLEAR_EVIDENCE = 0.5, 2.5
_RIVAL_SHARE = 0.4  # of the best evidence, for a profile to be tried again
_OVERRULING_RATIO = 2.5  # of evidence, for a size that the stated scale rules out

FramePair = tuple[Frame, Frame]
"""A frame, and one some frames later."""


@dataclass(frozen=True)
class Stated:
    """What the user said of the video, which bounds the search."""

    bright: bool | None = None
    head_px: float | None = None
    um_per_px: float | None = None


@dataclass(frozen=True)
class Estimate:
    profile: ImagingProfile
    evidence: float

    @property
    def heads_seen(self) -> bool:
        return self.evidence >= _SOME_EVIDENCE

    @property
    def is_clear(self) -> bool:
        return self.evidence >= _CLEAR_EVIDENCE


def estimate_profile(detector: Detector, pairs: Sequence[FramePair], stated: Stated) -> Estimate:
    """The profile under which the most spots are heads.

    A stated scale is overruled only by many clear heads of another size; the report then says so.
    """
    shape = pairs[0][0].shape
    sizes = [size for size in HEAD_SIZES if is_workable(shape, size)]
    expected = stated.head_px or (HEAD_UM / stated.um_per_px if stated.um_per_px else None)
    if expected is None or not is_workable(shape, expected):
        return _rounded(_search(detector, pairs, stated.bright, sizes), shape)
    if stated.head_px:
        return _search(detector, pairs, stated.bright, [expected], bounds=(expected, expected))
    low, high = expected * np.exp([-_SCALE_BOUND, _SCALE_BOUND])
    within = _search(detector, pairs, stated.bright, [expected], bounds=(low, high))
    if others := [size for size in sizes if not low <= size <= high]:
        beyond = _search(detector, pairs, stated.bright, others, least=_OVERRULING_RATIO * within.evidence)
        if beyond.is_clear and beyond.evidence > _OVERRULING_RATIO * within.evidence:
            return _rounded(beyond, shape)
    off = float(np.log(within.profile.head_px / expected)) if within.heads_seen else 0.0
    off = np.sign(off) * np.clip(2 * (abs(off) - _SCALE_PULL), 0, abs(off))
    return _rounded(_resized(within, float(expected * np.exp(off))), shape)


def _search(
    detector: Detector,
    pairs: Sequence[FramePair],
    bright: bool | None,
    sizes: Sequence[float],
    bounds: tuple[float, float] = (3.0, 1.5 * HEAD_SIZES[-1]),
    least: float = 0.0,
) -> Estimate:
    """Every profile is tried on one window, and those that might reach `least` evidence again on all."""
    signs = [True, False] if bright is None else [bright]
    tried = [_try(detector, pairs[:1], ImagingProfile(sign, size)) for sign in signs for size in sizes]
    first = sorted(tried, key=lambda estimate: -estimate.evidence)
    if first[0].evidence < least / 2:
        return first[0]
    if first[0].is_clear:  # in a sparse field, one window may have missed every cell
        first = [estimate for estimate in first[:3] if estimate.evidence >= _RIVAL_SHARE * first[0].evidence]
    bounded = [_resized(estimate, float(np.clip(estimate.profile.head_px, *bounds))) for estimate in first]
    best = max((_try(detector, pairs, e.profile) for e in bounded), key=lambda estimate: estimate.evidence)
    return _resized(best, float(np.clip(best.profile.head_px, *bounds)))


def _resized(estimate: Estimate, head_px: float) -> Estimate:
    return replace(estimate, profile=replace(estimate.profile, head_px=head_px))


def _rounded(estimate: Estimate, shape: tuple[int, ...]) -> Estimate:
    profile = estimate.profile
    if abs(np.log(profile.zoom)) < _CLOSE_ENOUGH or not is_workable(shape, profile.head_px):
        return _resized(estimate, HEAD_PX)
    return estimate


def is_workable(shape: tuple[int, ...], head_px: float) -> bool:
    """Whether frames stay within the limits of size once they are scaled for heads of this length."""
    zoom = HEAD_PX / head_px
    return min(shape) * zoom >= MIN_SIDE and shape[0] * shape[1] * zoom**2 <= MAX_FRAME_PIXELS


def _try(detector: Detector, pairs: Sequence[FramePair], profile: ImagingProfile) -> Estimate:
    """The evidence for a profile, and the size and contrast that its heads turn out to have."""
    spots, strongest, light = [np.empty((4, 0))], imaging.MIN_CONTRAST, 0.0
    profile = replace(profile, clipping=None)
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
        strongest, light = max(strongest, contrast), float(np.median(level[::8, ::8]))
        found = detector.propose(frame, half, level, contrast)
        points = found[np.argsort(-found[:, 2])[:_SPOTS_CLASSIFIED], :2]
        scores = detector.classify(frame, level, contrast, points, pose=number)
        heights = imaging.head_contrast(flat, points)
        faded = np.asarray(cv2.subtract(half, imaging.halve(later)), np.float32)
        moved = imaging.head_contrast(faded, points) > _MOVED_SHARE * heights
        fits = 1 / (1 + np.exp(-scores.fit.astype(np.float64)))
        # Squared, so that many doubtful specks do not add up to a head.
        weights = (heights >= faintest) * np.where(moved, _SWIMMER_WEIGHT, 1) * fits**2
        around = imaging.patches(frame, points, 2 * int(HEAD_PX))
        white = np.maximum(light + heights - _PLATEAU, imaging.SATURATED)
        cores = (around >= white[:, None, None]).sum(axis=(1, 2))
        spots.append(np.array([weights, scores.log_size, heights, cores]))
    weights, log_sizes, heights, cores = np.hstack(spots)
    evidence = float(weights.sum()) / len(pairs)
    log_size, height, core = 0.0, strongest, 0.0
    if evidence > 1e-3:
        log_size, height, core = (imaging.weighted_midmean(v, weights) for v in (log_sizes, heights, cores))
    # Without heads to show their contrast, faint specks would be brightened until they passed for them.
    usual = min(_PHASE_CONTRAST * light, 255 - light) if profile.bright else _BRIGHT_FIELD * (255 - light)
    trust = evidence**2 / (evidence**2 + _CLEAR_EVIDENCE**2)
    contrast = max(height + (1 - trust) * max(usual - height, 0), imaging.MIN_CONTRAST)
    found_profile = ImagingProfile(profile.bright, float(profile.head_px * np.exp(log_size)), contrast)
    lost = height * float(np.interp(np.sqrt(core), _CLIPPED_WIDTHS, _CLIPPED_SHARES))
    if profile.bright and lost and evidence >= _SOME_EVIDENCE:
        clipping = Clipping(max(light + height - _PLATEAU, imaging.SATURATED), lost)
        found_profile = replace(found_profile, contrast=(contrast + lost) * clipping.gain, clipping=clipping)
    return Estimate(found_profile, evidence)


def _window(frame: Frame, profile: ImagingProfile, number: int) -> Frame:
    """The middle of the frame, then towards one corner and the other."""
    size = round(_WINDOW_PX / profile.zoom)
    top, left = (round(max(side - size, 0) * (0.5, 0.1, 0.9)[number % 3]) for side in frame.shape)
    return frame[top : top + size, left : left + size]
