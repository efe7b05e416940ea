"""What changes from frame to frame: the tail of a cell whose head stays still, and anything that swims."""

import cv2
import numpy as np

from analysis.core.arrays import Array, Flags, Singles
from analysis.io.video.frames import Frame
from analysis.motility.detection import imaging
from analysis.motility.detection.imaging import Contrast

LAG_FRAMES = 2  # even, so that the half-frames of interlaced video are compared with their like
# Distances are in px of the working frame at half size, in which a head is 5 long.
_HEAD_RADIUS = 5
_RINGS = ((5, 9), (9, 15))
_DIRECTIONS = 12
_TREMOR_PX = 0.5  # an edge that shifts by less is not active
_OVER_NOISE = 2.5  # times the median change
_OVER_OTHER_DIRECTIONS = 2.5
_MIN_SWIMMER, _SWIMMER_OVER_NOISE = 0.12, 5  # of a head's contrast; times the mean change


def _facing(places: Array, width: float) -> Flags:
    """(places, directions), for complex places; `width` counts the steps from one direction to the next."""
    directions = np.exp(2j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)
    return np.asarray(np.abs(np.angle(places[:, None] / directions)) <= width * np.pi / _DIRECTIONS)


def _sectors() -> Singles:
    """(pixels of a patch, rings × directions): weights that give each sector's mean."""
    reach = _RINGS[-1][1]
    line = np.arange(-reach, reach)
    places = (line + 1j * line[:, None]).ravel()
    facing = _facing(places, 1.5)
    sectors = np.hstack(
        [facing & ((abs(places) > low) & (abs(places) <= high))[:, None] for low, high in _RINGS]
    )
    return np.asarray(sectors / sectors.sum(axis=0), np.float32)


_SECTORS = _sectors()


def activity(before: Frame, now: Frame, after: Frame, contrast: float) -> Contrast:
    """How far each pixel departs from a steady change, in heads' contrast. Drift and flicker give none."""
    departure = now - cv2.addWeighted(before, 0.5, after, 0.5, 0, dtype=cv2.CV_32F)
    slope = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) / np.float32(2)
    departure = np.abs(departure - np.float32(cv2.mean(departure)[0]))
    noise = np.float32(_OVER_NOISE * np.median(departure[::4, ::4]))
    excess = departure - np.maximum(np.float32(_TREMOR_PX) * slope, noise)
    return np.asarray(np.maximum(excess, 0) / np.float32(contrast), np.float32)


def activity_around(active: Contrast, heads: Array) -> Singles:
    """(heads, rings × directions): the mean in each sector about each (x, y) of the working frame."""
    places = np.round(heads / 2).astype(int)
    without_heads = active.copy()
    for x, y in places.tolist():
        cv2.circle(without_heads, (x, y), _HEAD_RADIUS, (0,), -1)
    around = imaging.patches(without_heads, places, 2 * _RINGS[-1][1]).reshape(len(heads), len(_SECTORS))
    return np.asarray(around @ _SECTORS, np.float32)


def towards(offsets: Array) -> Flags:
    """(offsets, rings × directions): the sectors that face each (x, y)."""
    return np.tile(_facing(offsets[:, 0] + 1j * offsets[:, 1], 2.5), len(_RINGS))


def tail_activity(around: Singles) -> float:
    """From one head's `activity_around` in several frames: how far one direction stands out, near and far."""
    lasting = np.sort(around, axis=0)[(len(around) - 1) // 2]
    rays = np.sort(lasting.reshape(len(_RINGS), _DIRECTIONS).min(axis=0))
    return float(rays[-1] - _OVER_OTHER_DIRECTIONS * rays[_DIRECTIONS // 2])


def moving_spots(active: Contrast) -> Singles:
    """(x, y) in the working frame of whatever moves as a swimming head does, be it one or not."""
    smooth = cv2.blur(active, (3, 3))
    least = max(_MIN_SWIMMER, _SWIMMER_OVER_NOISE * cv2.mean(smooth)[0])
    peaks = (smooth > least) & (smooth >= cv2.dilate(smooth, np.ones((4 * _HEAD_RADIUS + 1,) * 2, np.uint8)))
    return np.asarray(2 * np.argwhere(peaks)[:, ::-1] + 0.5, np.float32)
