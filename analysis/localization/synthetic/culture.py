"""Drawn cells scattered as they grow on a coverslip, for the demo site."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import Array
from analysis.localization.synthetic.scenes import CELL_PX, OFFSET, draw_field

_ROOM = 176  # px, for a cell that has been stretched
_PLACES_TRIED = 200
_CAMERA_NOISE = 6


def grow(cells: Sequence[Mapping[str, float]], size: tuple[int, int], seed: int) -> NDArray[np.uint16]:
    """DNA, protein, tubules and ER. A cell is its patterns' weights, and is left out if it finds no room."""
    rng = np.random.default_rng(seed)
    light, taken = np.zeros((size[1], size[0], 4), np.float32), np.zeros(size[::-1], bool)
    for weights in cells:
        planes, body = _cell(weights, rng)
        for left, top in rng.integers(0, np.subtract(size, _ROOM), (_PLACES_TRIED, 2)):
            window = np.s_[top : top + _ROOM, left : left + _ROOM]
            if not (taken[window] & (body > 0.5)).any():
                light[window] += planes * body[..., None]
                taken[window] |= body > 0.5
                break
    counts = OFFSET + light + rng.normal(0, _CAMERA_NOISE, light.shape)
    return np.moveaxis(np.clip(counts, 0, 4095).astype(np.uint16), -1, 0)


def _cell(weights: Mapping[str, float], rng: np.random.Generator) -> tuple[Array, Array]:
    """Its channels, on the last axis, and how much of each pixel it covers."""
    seed = int(rng.integers(2**31))  # which draws the same cell under each pattern
    scenes = [draw_field([[pattern]], 1, seed) for pattern in weights]
    stacks = [np.dstack(list(scene.planes.values())).astype(np.float32) - OFFSET for scene in scenes]
    planes = np.average(stacks, axis=0, weights=list(weights.values())).astype(np.float32)
    stretch = np.array([1.1, 0.83]) * rng.uniform(0.95, 1.2)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2] * stretch
    move = np.column_stack([turn, _ROOM / 2 - turn.sum(1) * CELL_PX / 2])
    body = cv2.dilate((scenes[0].cells > 0).astype(np.float32), np.ones((5, 5)))
    return cv2.warpAffine(planes, move, (_ROOM, _ROOM)), cv2.warpAffine(body, move, (_ROOM, _ROOM))
