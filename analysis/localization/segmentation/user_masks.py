"""Cells as the user's own masks outline them."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from analysis.core.arrays import Array
from analysis.localization.inputs.masks import Part
from analysis.localization.inputs.planes import Planes
from analysis.localization.segmentation.cells import Cells, UserMasks, backgrounds, find_cells
from analysis.localization.segmentation.nuclei import Nuclei, usual_diameter
from analysis.localization.segmentation.scale import working_shape

MIN_NUCLEAR_SHARE = 0.65  # of a mask lies on nuclei, if it is of nuclei


def cells_in_masks(planes: Planes, found: Nuclei, masks: Sequence[tuple[Part, Array]]) -> Cells:
    """`found` stands in for nuclei that no mask gives. A mask of the cells says what one cell is."""
    own = found.mask(masks[0][1].shape)
    parts = {part or _part_of(mask, own): mask for part, mask in masks}
    nuclei = parts.get("nuclei", own)
    user_ids, numbered = _renumbered(parts.get("cells", nuclei))
    bodies, merged = None, 0
    if "cells" in parts:
        bodies, owners = numbered, _owners(nuclei, numbered)
        merged = int(np.count_nonzero(np.bincount(owners)[1:] > 1))
        diameter, nuclei = usual_diameter(nuclei), np.where(owners[nuclei] == bodies, bodies, 0)
    else:
        diameter, nuclei = usual_diameter(nuclei), numbered
    shape = working_shape(nuclei.shape, diameter)
    small = _shrunk(nuclei, shape)
    working = Nuclei(small, _level(small), len(user_ids), diameter * shape[0] / len(nuclei))
    cells = replace(find_cells(planes, working), user=UserMasks(nuclei, bodies, user_ids, merged))
    if bodies is None:
        return cells
    ids = np.where(small > 0, small, _shrunk(bodies, shape))
    # Other cells may lie outside the user's masks, and are no background.
    return replace(
        cells,
        ids=ids,
        inside=_level(ids),
        background=backgrounds(planes, ids | cells.ids | _shrunk(own, shape)),
    )


def _part_of(mask: Array, nuclei: Array) -> Part:
    on_nuclei = np.count_nonzero((mask > 0) & (nuclei > 0))
    return "nuclei" if on_nuclei >= MIN_NUCLEAR_SHARE * np.count_nonzero(mask) else "cells"


def _renumbered(mask: Array) -> tuple[Array, Array]:
    values = np.unique(mask[mask > 0])
    return values, np.searchsorted(values, mask, "right").astype(np.int32)


def _owners(nuclei: Array, bodies: Array) -> Array:
    """By a nucleus's id, the cell that holds over half of it, or 0."""
    inside = nuclei > 0
    pairs, shared = np.unique(np.column_stack([nuclei[inside], bodies[inside]]), axis=0, return_counts=True)
    areas = np.bincount(nuclei.ravel())
    most = pairs[2 * shared > areas[pairs[:, 0]]]
    owners = np.zeros(len(areas), np.int32)
    owners[most[:, 0]] = most[:, 1]
    return owners


def _shrunk(ids: Array, shape: tuple[int, ...]) -> Array:
    return np.asarray(cv2.resize(ids.astype(np.int32), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT))


def _level(ids: Array) -> Array:
    return np.where(ids > 0, np.float32(1), np.float32(-1))
