"""Taking white from a slide's own glass, so that the lamp's brightness and tint change no figure."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

WHITE_UM_PER_PX = 1.0  # fine enough to see through the clefts between cells
BRIGHTEST_SHARE = 0.002
DIMMEST_LAMP = 70  # in its weakest channel; below this, the field is dark
# Open glass lies this near the brightest colour, in patches of GLASS_PX that cover GLASS_SHARE of the pixels.
GLASS_TOLERANCE, GLASS_PX, GLASS_SHARE = 0.03, 9, 0.01
# Lamps vary from blue to amber, which leaves green near the mean of red and blue. Both stains absorb green.
MAX_LAMP_PINKNESS = 0.05
_PINKNESS = np.array([0.5, -1, 0.5])  # of logarithms of red, green and blue
_TISSUE_ABSORBANCE = np.array([0.36, 0.85, 0.39])  # of the two stains together, from Ruifrok and Johnston's
_FILLED_FROM = 254


def estimate_white(windows: Iterable[NDArray[Any]]) -> NDArray[np.float64]:
    """The red, green and blue of bare glass, from RGB windows of one slide at about WHITE_UM_PER_PX."""
    smooth = [cv2.blur(window, (3, 3)) for window in windows]
    pixels = np.concatenate([window[~_filled_white(window)] for window in smooth])
    if not len(pixels):
        return np.full(3, 255.0)
    brightness = pixels @ np.ones(3, np.float32)
    white = np.asarray(pixels[brightness >= np.quantile(brightness, 1 - BRIGHTEST_SHARE)].mean(0))
    if white.min() < DIMMEST_LAMP:
        return np.full(3, 255.0)
    near = white * (1 - GLASS_TOLERANCE), white * (1 + GLASS_TOLERANCE)
    patch = np.ones((GLASS_PX, GLASS_PX), np.uint8)
    glass = sum(cv2.countNonZero(cv2.erode(cv2.inRange(window, *near), patch)) for window in smooth)
    if glass < GLASS_SHARE * len(pixels):
        # The brightest pixels may be pale tissue, so their stain is taken away.
        stain = max(0, np.log(white) @ _PINKNESS - MAX_LAMP_PINKNESS) / -(_TISSUE_ABSORBANCE @ _PINKNESS)
        white = white * np.exp(stain * _TISSUE_ABSORBANCE)
    return np.asarray(np.minimum(white, 255))


def _filled_white(rgb: NDArray[Any]) -> NDArray[np.bool_]:
    """Areas that were never scanned, or were added as a border, say nothing of the lamp."""
    filled = cv2.erode(cv2.inRange(rgb, np.full(3, _FILLED_FROM), np.full(3, 255)), np.ones((5, 5), np.uint8))
    return np.asarray(cv2.dilate(filled, np.ones((13, 13), np.uint8)) > 0)


def balanced(rgb: NDArray[Any], white: NDArray[Any]) -> NDArray[np.uint8]:
    """The picture (rows, columns, 3) as it would be if its glass were 255 in each channel."""
    table = np.minimum(np.arange(256)[:, None, None] * 255 / white + 0.5, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, table), np.uint8)
