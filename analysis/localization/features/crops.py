"""What the classifiers see of a cell: a square of bytes around its nucleus, black outside the cell.

Brightness is stored as the square root of its share of the cell's brightest, so a crop says nothing of
exposure or bit depth. A missing channel is all zero.
"""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.localization.inputs.planes import Array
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
    light = _light(planes, cells, shape, _HALF)
    for index, (x, y) in enumerate((cells.centres * shape[::-1]).round().astype(int)):
        window = np.s_[y : y + CROP_PX, x : x + CROP_PX]
        body = (bodies[window] == index + 1).view(np.uint8)
        # A membrane lies on the outline, and may fall just outside it.
        crops[index, ..., :REGIONS] = _as_bytes(cv2.copyTo(light[window], cv2.dilate(body, None)))  # type: ignore[call-overload]
        crops[index, ..., REGIONS] = np.where(nuclei[window] == index + 1, IN_NUCLEUS, body * IN_CYTOPLASM)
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


def _as_bytes(light: Array) -> Array:
    brightest = np.maximum(light.max(axis=0).max(axis=0), 1e-20)
    shares = cv2.multiply(light, tuple(map(float, 1 / brightest)))
    return np.asarray(cv2.convertScaleAbs(cv2.sqrt(shares), alpha=255))
