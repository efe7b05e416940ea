"""How sharp a picture is, from place to place."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

MIN_SHARPNESS = 0.35  # sharp scans measure 0.43 or more, and a blur of 0.75 µm about 0.28
# On defocused MoNuSeg tiles, types went wrong at a sharpness of 0.22, and counts at 0.17.
UNTYPABLE_SHARPNESS, UNCOUNTABLE_SHARPNESS = 0.26, 0.2
_BLOCK_PX = 8


class Focus:
    """Fine detail as a share of coarser detail, at the network's scale. The stain's depth cancels out."""

    def __init__(self, rgb: NDArray[Any]) -> None:
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
        smooth = cv2.GaussianBlur(grey, (0, 0), 1)
        fine, coarse = _detail(grey, smooth), _detail(smooth, cv2.GaussianBlur(smooth, (0, 0), 3))
        self._blocks = fine / (coarse + 0.1)

    def sharpness_at(self, points: NDArray[Any]) -> NDArray[Any]:
        """Around each (x, y)."""
        x, y = np.clip(points // _BLOCK_PX, 0, np.array(self._blocks.shape[::-1]) - 1).astype(np.intp).T
        return np.asarray(self._blocks[y, x])


def _detail(sharper: NDArray[Any], smoother: NDArray[Any]) -> NDArray[Any]:
    band = cv2.absdiff(sharper, smoother)
    blocks = cv2.resize(band, None, fx=1 / _BLOCK_PX, fy=1 / _BLOCK_PX, interpolation=cv2.INTER_AREA)
    return cv2.blur(blocks, (7, 7))
