"""A gland that the user outlined, as a mask or slice by slice. The network still tells its zones apart."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.polygons import Corners
from analysis.io.mri.volume import Volume
from analysis.prostate.segmentation.anatomy import TRANSITION
from analysis.prostate.segmentation.gland import Gland, dice_scores

MIN_DICE = 0.5  # with the network's gland; below it, a mask is of a lesion or of another image


def from_mask(found: Gland, mask: Volume) -> Gland:
    inside = mask.holding((mask.data > 0).astype(np.float32)).onto(found.zones).data >= 0.5
    if not inside.any() or (found.is_sure and dice_scores(found.zones.data, inside)["Gland"] < MIN_DICE):
        raise InputError(
            "The gland's mask does not lie on the prostate in the T2 image.",
            "Give the mask that was drawn on this T2, or leave it out.",
            code="bad_mask",
        )
    return Gland(_with_zones(inside, found.zones), certainty=1.0)


def edited(gland: Gland, outlines: Sequence[tuple[int, Corners]]) -> Gland:
    """Each polygon, in LPS x and y, replaces the outline on its slice, counted from 1 at the feet."""
    zones = gland.zones
    inside = (zones.data > 0).astype(np.uint8)
    for number, corners in outlines:
        if not 1 <= number <= len(inside):
            raise InputError(
                f"The gland's outline names slice {number}, and the T2 has {len(inside)}.",
                code="bad_parameter",
            )
        in_plane = np.array(corners) - zones.position((number - 1, 0, 0))[:2]
        columns_rows = np.linalg.solve(zones.affine[:2, 2:0:-1], in_plane.T).T
        inside[number - 1] = 0
        if cv2.contourArea(columns_rows.astype(np.float32)):
            inside[number - 1] = _filled(columns_rows, inside.shape[1:], number)
    return Gland(_with_zones(inside > 0, zones), gland.certainty)


def _filled(columns_rows: Array, shape: tuple[int, ...], number: int) -> Array:
    """The pixels whose centres lie in a polygon. OpenCV would add those that its edge touches."""
    from skimage.draw import polygon2mask

    if not (mask := polygon2mask(shape, columns_rows[:, ::-1])).any():
        raise InputError(
            f"The gland's outline on slice {number} lies outside the T2 image.",
            "Give its corners as DICOM patient coordinates (LPS) in mm.",
            code="bad_parameter",
        )
    return np.asarray(mask)


def _with_zones(inside: Array, found: Volume) -> Volume:
    """A voxel that the network left out takes the zone of the nearest one on its slice."""
    zones = np.zeros_like(found.data)
    for index in np.flatnonzero(inside.any(axis=(1, 2))):
        known = found.data[index]
        nearest = ndimage.distance_transform_edt(known == 0, return_distances=False, return_indices=True)
        zones[index] = inside[index] * (known[tuple(nearest)] if known.any() else TRANSITION)
    return found.holding(zones)
