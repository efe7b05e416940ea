"""What the classifiers see of a cell: a square of bytes around its nucleus, black outside the cell.

Brightness is stored as the square root of its share of the cell's brightest, so a crop says nothing of
exposure or bit depth. A missing channel is all zero.
"""

from collections.abc import Mapping

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.core.arrays import Array
from analysis.localization.segmentation.cells import Cells
from analysis.vision.regions import resized

CROP_PX = 96
FIELD_PX = 192
STAINS = ("protein", "nucleus", "tubules", "er")
PROTEIN, NUCLEUS, TUBULES, ER, REGIONS = range(5)
IN_CYTOPLASM, IN_NUCLEUS = 128, 255  # the values of REGIONS

_HALF = CROP_PX // 2
_TINTS = 1.1 * np.array([[0, 1, 0], [0.1, 0.2, 0.9], [0.4, 0, 0.25]], np.float32).T
_SHOWN = np.rint(255 * np.linspace(0, 1, 256) ** 1.6).astype(np.uint8)


def cut_crops(planes: Mapping[str, Array], cells: Cells, nucleus_px: float) -> NDArray[np.uint8]:
    """(cells, CROP_PX, CROP_PX, 5), at the scale where a usual nucleus is `nucleus_px` across."""
    crops = np.zeros((cells.nuclei.count, CROP_PX, CROP_PX, 5), np.uint8)
    if not len(crops):
        return crops
    shape = tuple(max(2, round(side * nucleus_px / cells.nuclei.diameter)) for side in cells.ids.shape)
    nuclei, bodies = (np.pad(mask, _HALF) for mask in cells.masks(shape))
    corners = (cells.centres * shape[::-1]).round().astype(int)
    _cut(_light(planes, cells, shape, _HALF), nuclei, bodies, corners, crops)
    return crops


def field_picture(planes: Mapping[str, Array], cells: Cells) -> NDArray[np.uint8]:
    """The whole field in the form of a crop, with its proportions kept."""
    shape = tuple(max(2, round(side * FIELD_PX / max(cells.ids.shape))) for side in cells.ids.shape)
    nuclei, bodies = cells.masks(shape)
    picture = np.zeros((FIELD_PX, FIELD_PX, 5), np.uint8)
    regions = np.where(nuclei > 0, IN_NUCLEUS, (bodies > 0) * IN_CYTOPLASM)
    picture[: shape[0], : shape[1]] = np.dstack([_as_bytes(_light(planes, cells, shape)), regions])
    return picture


def thumbnail(crop: Array) -> NDArray[np.uint8]:
    """The protein in green, over a blue nucleus and faint magenta tubules."""
    return np.asarray(cv2.transform(cv2.LUT(np.ascontiguousarray(crop[..., :ER]), _SHOWN), _TINTS), np.uint8)


def _light(planes: Mapping[str, Array], cells: Cells, shape: tuple[int, ...], margin: int = 0) -> Array:
    light = np.zeros((shape[0] + 2 * margin, shape[1] + 2 * margin, len(STAINS)), np.float32)
    for index, role in enumerate(STAINS):
        if role in planes:
            above = resized(planes[role], shape) - np.float32(cells.background[role])
            light[margin : margin + shape[0], margin : margin + shape[1], index] = np.maximum(above, 0)
    return light


@njit(cache=True, nogil=True)
def _cut(light: Array, nuclei: Array, bodies: Array, corners: Array, crops: Array) -> None:
    """A membrane lies on the outline and may fall just outside it, so a pixel beyond the cell is lit too."""
    near = np.zeros((CROP_PX + 2, CROP_PX + 2), np.bool_)
    for index in range(len(crops)):
        crop, left, top = crops[index], corners[index, 0], corners[index, 1]
        near[:] = False
        for y in range(CROP_PX):
            for x in range(CROP_PX):
                if bodies[top + y, left + x] == index + 1:
                    crop[y, x, REGIONS] = IN_NUCLEUS if nuclei[top + y, left + x] else IN_CYTOPLASM
                    for down in range(3):
                        near[y + down, x] = near[y + down, x + 1] = near[y + down, x + 2] = True
        ys, xs = np.nonzero(near[1:-1, 1:-1])
        for stain in range(REGIONS):
            brightest = np.float32(0)
            for at in range(len(ys)):
                brightest = max(brightest, light[top + ys[at], left + xs[at], stain])
            for at in range(len(ys) if brightest > 0 else 0):
                share = light[top + ys[at], left + xs[at], stain] / brightest
                crop[ys[at], xs[at], stain] = np.float32(255) * np.sqrt(share) + np.float32(0.5)


def _as_bytes(light: Array) -> Array:
    brightest = np.maximum(light.max(axis=0).max(axis=0), 1e-20)
    shares = cv2.multiply(light, tuple(map(float, 1 / brightest)))
    return np.asarray(cv2.convertScaleAbs(cv2.sqrt(shares), alpha=255))
