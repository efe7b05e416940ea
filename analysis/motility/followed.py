"""Video that keeps one cell in the centre: the cell's path is the background's motion, reversed."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core.errors import InputError
from analysis.core.result import QualityWarning
from analysis.io.frames import Frame, Video, frame_ticks
from analysis.motility.detection.imaging import PATCH_PX, halve
from analysis.motility.tracks import Points, Recording, Track, lengths

# Distances are in pixels of the reduced frame.
_REDUCED_SIDE = 256  # frames are halved until their shorter side is under this
_CORNERS = 24
_CENTRE_SHARE = 0.14  # of the shorter side: the radius that is kept free of corners
_WINDOW = (9, 9)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
_ANCHOR_FRAMES = 12
_AGREEMENT_PX = 0.6
_MIN_AGREEING = 3
_MAHALANOBIS_LIMIT = 2.0
_MAX_LOST_SHARE = 0.5
_RECOGNITION_FRAMES = 150
_MIN_TRAVEL_PX = 2.0


def follow_cell(video: Video, on_frame: Callable[[int], None] = lambda _: None) -> Recording:
    stamps: list[float] = []
    offsets = []
    for number, offset in enumerate(background_offsets(video.frames(stamps))):
        offsets.append(offset)
        on_frame(number)
    frames = np.flatnonzero([offset is not None for offset in offsets])
    lost = 1 - len(frames) / len(offsets)
    if lost > _MAX_LOST_SHARE:
        raise InputError(
            f"The background shows nothing to follow in {lost:.0%} of the frames.",
            "Film with some specks in focus, or set mode to field if the cell is not kept in the centre.",
            file=video.name,
        )
    centre = (np.array([video.width, video.height]) - 1) / 2
    path = centre - np.array([offset for offset in offsets if offset is not None])
    first, side = next(video.frames()), max(min(video.width, video.height) // 4, PATCH_PX // 2)
    thumbnail = cv2.resize(cv2.getRectSubPix(first, (side, side), tuple(centre)), (PATCH_PX, PATCH_PX))
    track = Track("0", frames, path, 1 - lost, thumbnail=np.asarray(thumbnail, np.uint8))
    recording = Recording(video.name, "cell", [track], len(offsets), video, frame_ticks(stamps))
    if lost > 0.05:
        message = (
            f"The background could not be followed in {lost:.0%} of the frames, where the path is a guess. "
            "Film with some specks in focus."
        )
        recording.warnings.append(QualityWarning(code="lost_background", message=message, source=video.name))
    return recording


def background_offsets(frames: Iterable[Frame]) -> Iterator[Points | None]:
    """How far the background has moved since the first frame; None where it cannot be told.

    Corners are followed from an anchor frame, not from each frame to the next. So errors add up only from
    anchor to anchor, and corners on other swimmers stray far enough to be told from the background.
    """
    anchor: Frame | None = None
    corners = np.empty((0, 2), np.float32)
    origin, shift, step, age = np.zeros(2), np.zeros(2), np.zeros(2), 0
    for frame in frames:
        small, factor = _reduced(frame)
        found = anchor is None
        agreeing = 0
        if anchor is not None:
            flows = _flows(anchor, small, corners, shift + step / 2)
            agreed = _consensus(flows)
            agreeing, found = int(agreed.sum()), bool(agreed.sum() >= _MIN_AGREEING)
            moved = without_outliers(flows[agreed]).mean(axis=0) if found else shift + step / 2
            shift, step, age = moved, moved - shift, age + 1
        yield (origin + shift) * factor if found else None
        if age >= _ANCHOR_FRAMES or agreeing < max(0.3 * len(corners), _MIN_AGREEING + 1):
            anchor, corners = small, _corners(small)
            origin, shift, age = origin + shift, np.zeros(2), 0


def without_outliers(flows: Points) -> Points:
    """Drop the flows that lie more than two Mahalanobis distances from their mean."""
    off = flows - flows.mean(axis=0)
    (xx, xy), (_, yy) = off.T @ off / max(len(flows) - 1, 1) + 1e-6 * np.eye(2)
    squared = (yy * off[:, 0] ** 2 - 2 * xy * off[:, 0] * off[:, 1] + xx * off[:, 1] ** 2) / (xx * yy - xy**2)
    return np.asarray(flows[squared <= _MAHALANOBIS_LIMIT**2])


def keeps_a_cell_centred(video: Video) -> bool:
    """Whether something stays in the middle while the background moves."""
    spots: list[Points | None] = []

    def watched() -> Iterator[Frame]:
        for frame in islice(video.frames(), _RECOGNITION_FRAMES):
            spots.append(_central_spot(frame))
            if len(spots) >= 6 and sum(spot is None for spot in spots) > 0.6 * len(spots):
                return
            yield frame

    offsets = list(background_offsets(watched()))
    both = [(s, o) for s, o in zip(spots, offsets, strict=False) if s is not None and o is not None]
    if len(both) < max(0.6 * len(spots), 3):
        return False
    places, background = (np.array(points) for points in zip(*both, strict=True))
    # A still cell in a drifting field also sits in the middle for a while, but moves with the background.
    in_picture, over_background = (
        float(np.mean(lengths(points - np.median(points, axis=0))))
        for points in (places, places - background)
    )
    travel = float(lengths(np.ptp(background, axis=0))) / _reduced(next(video.frames()))[1]
    return travel >= _MIN_TRAVEL_PX and in_picture < 0.8 * over_background


def _reduced(frame: Frame) -> tuple[Frame, int]:
    factor = 1
    while min(frame.shape) >= _REDUCED_SIDE:
        frame, factor = halve(frame), 2 * factor
    return frame, factor


def _corners(frame: Frame) -> NDArray[np.float32]:
    """Shi-Tomasi corners, away from the cell and the edges."""
    height, width = frame.shape
    allowed = np.zeros_like(frame)
    allowed[5:-5, 5:-5] = 1
    cv2.circle(allowed, (width // 2, height // 2), round(_CENTRE_SHARE * min(frame.shape)), (0,), -1)
    corners = cv2.goodFeaturesToTrack(frame, _CORNERS, 0.002, min(frame.shape) / 14, mask=allowed)
    return np.empty((0, 2), np.float32) if corners is None else np.asarray(corners, np.float32).reshape(-1, 2)


def _flows(anchor: Frame, frame: Frame, corners: NDArray[np.float32], guess: Points) -> Points:
    """Lucas-Kanade flow, for the corners that it can follow."""
    if not len(corners):
        return np.empty((0, 2))
    start = (corners + guess).astype(np.float32)
    ends, followed, _ = cv2.calcOpticalFlowPyrLK(
        anchor, frame, corners, start, None, None, _WINDOW, 1, _STOP, cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    return np.asarray((ends - corners)[followed.ravel() == 1], np.float64)


def _consensus(flows: Points) -> NDArray[np.bool_]:
    """The largest group that agrees. Mahalanobis alone fails once swimmers pull the mean their way."""
    if not len(flows):
        return np.zeros(0, bool)
    apart = lengths(flows[:, None] - flows)
    return np.asarray(apart[np.maximum(_AGREEMENT_PX - apart, 0).sum(axis=1).argmax()] <= _AGREEMENT_PX)


def _central_spot(frame: Frame) -> Points | None:
    """Where a strong spot of either polarity lies near the middle, if one does."""
    small, factor = _reduced(frame)
    grey = small.astype(np.float32)
    spots = cv2.blur(np.abs(cv2.blur(grey, (3, 3)) - cv2.blur(grey, (15, 15))), (3, 3))
    reach = max(round(0.05 * min(small.shape)), 4)
    top, left = small.shape[0] // 2 - reach, small.shape[1] // 2 - reach
    _, peak, _, place = cv2.minMaxLoc(spots[top : top + 2 * reach + 1, left : left + 2 * reach + 1])
    strong = peak > max(
        4 * float(np.median(spots[::4, ::4])), 0.25 * float(np.quantile(spots[::2, ::2], 0.998)), 2
    )
    return np.array(place, np.float64) * factor if strong else None
