"""What a field's pixels say that its names cannot."""

import cv2
import numpy as np

from analysis.localization.inputs.planes import Array
from analysis.vision.regions import resized

# These were set on the public fluorescence fields, against phase contrast, bright-field and H&E images.
MIN_DARK_NOISES = 8  # how far what is darker than its surroundings stands out
MIN_DARK_SHARE, MIN_8_BIT_MEDIAN, MIN_8_BIT_FLOOR = 0.4, 90, 38
MIN_DEEP_DARK_SHARE, MIN_DEEP_FLOOR = 0.7, 0.6  # where the detector's range is not known
MIN_SIDE_PX = 64
SAME_CELLS = 0.4  # a correlation that different fields do not reach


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


def show_the_same_cells(first: Array, second: Array) -> bool:
    if first.shape != second.shape or min(first.shape) < MIN_SIDE_PX:
        return False
    bands = []
    for plane in (first, second):
        small = np.sqrt(resized(plane - plane.min(), (128, 128)))
        # The widest features would be the lamp's, which all fields share.
        band = (cv2.GaussianBlur(small, (0, 0), 1.5) - cv2.GaussianBlur(small, (0, 0), 6))[12:-12, 12:-12]
        bands.append((band - band.mean()) / (band.std() + 1e-9))
    return bool(np.mean(bands[0] * bands[1]) > SAME_CELLS)
