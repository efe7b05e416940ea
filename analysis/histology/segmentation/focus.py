"""How sharp a picture is, from place to place."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.histology.segmentation.tissue import dilated, opened

MIN_SHARPNESS = 0.35  # sharp scans measure 0.43 or more, and a blur of 0.75 µm about 0.28
# On defocused MoNuSeg tiles, types went wrong at a sharpness of 0.22, and counts at 0.17.
UNTYPABLE_SHARPNESS, UNCOUNTABLE_SHARPNESS = 0.26, 0.2
_BLOCK_PX = 8
# At 2 µm a pixel, sharp tissue keeps over 0.8 nearly everywhere, and a defocus of 6 µm gives about 0.5.
MIN_OVERVIEW_SHARPNESS = 0.65
_NOISE, _MIN_COARSE_DETAIL = 0.15, 0.6  # in grey levels; colloid and mucin have no detail of either size
_OVERVIEW_WINDOW_PX, _MIN_BLURRED_PX = 15, 11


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


def out_of_focus(overview: NDArray[Any], tissue: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Where nuclei have melted into blots, in the tissue of a picture at 2 µm a pixel.

    `Focus` cannot tell: there its fine detail is noise, and no nuclei are found to ask it about.
    """
    grey = cv2.cvtColor(overview, cv2.COLOR_RGB2GRAY).astype(np.float32)
    smooth = cv2.GaussianBlur(grey, (0, 0), 1)
    bands = cv2.absdiff(grey, smooth) - _NOISE, cv2.absdiff(smooth, cv2.GaussianBlur(smooth, (0, 0), 2))
    # Glass is left out, as only the coarse band reaches into it from a sharp edge.
    fine, coarse, covered = (
        cv2.blur(values * tissue, (_OVERVIEW_WINDOW_PX,) * 2) for values in (*bands, np.ones_like(grey))
    )
    is_blot = (fine < MIN_OVERVIEW_SHARPNESS * coarse) & (coarse > _MIN_COARSE_DETAIL * covered)
    blurred = opened(is_blot & tissue, _MIN_BLURRED_PX)
    # Sharp tissue anywhere in the window hides the blur, so it reaches further than it shows.
    return dilated(blurred, 2 * _OVERVIEW_WINDOW_PX - 1)


def _detail(sharper: NDArray[Any], smoother: NDArray[Any]) -> NDArray[Any]:
    band = cv2.absdiff(sharper, smoother)
    blocks = cv2.resize(band, None, fx=1 / _BLOCK_PX, fy=1 / _BLOCK_PX, interpolation=cv2.INTER_AREA)
    return cv2.blur(blocks, (7, 7))
