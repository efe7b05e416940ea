"""Telling bright-field, phase contrast and H&E from fluorescence."""

import cv2
import numpy as np

from analysis.core.arrays import Array
from analysis.vision.regions import resized

# These were set on the public fluorescence fields, against phase contrast, bright-field and H&E images.
MIN_DARK_NOISES = 8  # how far what is darker than its surroundings stands out
MIN_DARK_SHARE, MIN_8_BIT_MEDIAN, MIN_8_BIT_FLOOR = 0.4, 90, 38
MIN_DEEP_DARK_SHARE, MIN_DEEP_FLOOR = 0.7, 0.6  # where the detector's range is not known
MIN_SIDE_PX = 64


def looks_transmitted(plane: Array) -> bool:
    """Whether the light shone through: the background is bright, and things in it are darker too."""
    step = max(1, max(plane.shape) // 512)
    raw = plane[::step, ::step].astype(np.float32)
    if min(raw.shape) < MIN_SIDE_PX:
        return False
    smooth = cv2.blur(raw, (3, 3))
    floor, median, top = np.percentile(smooth[::3, ::3], [5, 50, 99.7])
    is_8_bit = plane.dtype == np.uint8
    if not (
        median >= MIN_8_BIT_MEDIAN and floor >= MIN_8_BIT_FLOOR if is_8_bit else floor > MIN_DEEP_FLOOR * top
    ):
        return False
    surroundings = resized(cv2.medianBlur(resized(smooth, (16, 16)), 5), smooth.shape)
    middle = tuple(slice(side // 32, -side // 32) for side in smooth.shape)
    low, usual, high = np.percentile((smooth - surroundings)[middle], [0.5, 50, 99.5])
    share = MIN_DARK_SHARE if is_8_bit else MIN_DEEP_DARK_SHARE
    return bool(usual - low > max(share * (high - usual), MIN_DARK_NOISES * np.abs(raw - smooth).mean()))
