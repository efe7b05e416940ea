"""Parting a small animal from a much larger one that it touches, whose limb or edge it would pass for."""

import cv2
import numpy as np

from analysis.behavior.detection.blobs import Blobs
from analysis.behavior.detection.segmenter import CORE, EDGE, Segmenter
from analysis.behavior.geometry.vectors import lengths
from analysis.core.arrays import Floats
from analysis.io.video.frames import Frame

_TOO_THICK, _TOO_THIN = 1.5, 0.45  # of the small animal's width


def with_small_animal(blobs: Blobs, frame: Frame, segmenter: Segmenter, place: Floats, width: float) -> Blobs:
    """With a blob of its own for what is about `width` px thick near `place`, if anything is."""
    reach = round(4 * width) + 2
    left, top = corner = np.maximum(place.round().astype(np.int32) - reach, 0)
    box = np.s_[top : top + 2 * reach, left : left + 2 * reach]
    limits, difference = segmenter.limits[box], segmenter.difference[box]
    if not limits.size:
        return blobs
    # The segmenter's difference is stale where nothing differs any more.
    differs = cv2.absdiff(frame[box], segmenter.background[box]) > limits
    solid = (differs & (difference > CORE / EDGE * limits)).astype(np.uint8)
    thin = _opened(solid - _opened(solid, _TOO_THICK * width), _TOO_THIN * width)
    _, patches, statistics, centres = cv2.connectedComponentsWithStats(thin)
    apart = np.where(
        statistics[:, cv2.CC_STAT_AREA] >= segmenter.min_area, lengths(centres + corner - place), np.inf
    )
    apart[0] = np.inf  # the floor
    if apart.min() > 1.5 * width:
        return blobs
    is_own = patches == apart.argmin()
    pixels = (np.argwhere(is_own)[:, ::-1] + corner).astype(np.int32)
    return blobs.with_blob(pixels, float((difference[is_own] / limits[is_own]).mean()))


def _opened(mask: Frame, diameter: float) -> Frame:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(diameter) | 1,) * 2)
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc), np.uint8)
