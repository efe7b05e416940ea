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
    nuclei, bodies = cells.masks(shape)
    corners = (cells.centres * shape[::-1]).round().astype(int) - _HALF
    stains, light = _light(planes, cells, shape)
    _cut(light, stains, nuclei, bodies, corners, crops)
    return crops


def field_picture(planes: Mapping[str, Array], cells: Cells) -> NDArray[np.uint8]:
    """The whole field in the form of a crop, with its proportions kept."""
    shape = tuple(max(2, round(side * FIELD_PX / max(cells.ids.shape))) for side in cells.ids.shape)
    nuclei, bodies = cells.masks(shape)
    picture = np.zeros((FIELD_PX, FIELD_PX, 5), np.uint8)
    shown = picture[: shape[0], : shape[1]]
    shown[..., REGIONS] = np.where(nuclei > 0, IN_NUCLEUS, (bodies > 0) * IN_CYTOPLASM)
    for stain, light in zip(*_light(planes, cells, shape), strict=True):
        shown[..., stain] = np.rint(255 * np.sqrt(light / max(light.max(), 1e-20)))
    return picture


def thumbnail(crop: Array) -> NDArray[np.uint8]:
    """The protein in green, over a blue nucleus and faint magenta tubules."""
    stains = np.empty((*crop.shape[:2], ER), np.uint8)
    cv2.mixChannels([crop], [stains], [0, 0, 1, 1, 2, 2])  # NumPy copies such a slice far more slowly
    return np.asarray(cv2.transform(cv2.LUT(stains, _SHOWN), _TINTS), np.uint8)


def _light(planes: Mapping[str, Array], cells: Cells, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The stains that the field has, by their place in a crop; and each one's light above its background."""
    stains = [index for index, role in enumerate(STAINS) if role in planes]
    light = np.empty((len(stains), *shape), np.float32)
    for own, role in zip(light, (STAINS[index] for index in stains), strict=True):
        np.subtract(resized(planes[role], shape), np.float32(cells.background[role]), out=own)
    return np.array(stains), np.maximum(light, 0, out=light)


@njit(cache=True, nogil=True, error_model="numpy")
def _cut(light: Array, stains: Array, nuclei: Array, bodies: Array, corners: Array, crops: Array) -> None:
    """A membrane lies on the outline and may fall just outside it, so a pixel beyond the cell is lit too."""
    near = np.zeros((CROP_PX + 2, CROP_PX + 2), np.bool_)
    lit = np.empty((CROP_PX**2, 2), np.int64)
    for index in range(len(crops)):
        crop, left, top = crops[index], corners[index, 0], corners[index, 1]
        rows = range(max(-top, 0), min(len(bodies) - top, CROP_PX))
        columns = range(max(-left, 0), min(bodies.shape[1] - left, CROP_PX))
        near[:] = False
        for y in rows:
            for x in columns:
                if bodies[top + y, left + x] == index + 1:
                    crop[y, x, REGIONS] = IN_NUCLEUS if nuclei[top + y, left + x] else IN_CYTOPLASM
                    for down in range(3):
                        near[y + down, x] = near[y + down, x + 1] = near[y + down, x + 2] = True
        count = 0
        for y in rows:
            for x in columns:
                if near[y + 1, x + 1]:
                    lit[count, 0], lit[count, 1], count = y, x, count + 1
        for plane in range(len(stains)):
            own, brightest = light[plane], np.float32(0)
            for at in range(count):
                brightest = max(brightest, own[top + lit[at, 0], left + lit[at, 1]])
            for at in range(count if brightest > 0 else 0):
                y, x = lit[at, 0], lit[at, 1]
                share = own[top + y, left + x] / brightest
                crop[y, x, stains[plane]] = np.float32(255) * np.sqrt(share) + np.float32(0.5)
