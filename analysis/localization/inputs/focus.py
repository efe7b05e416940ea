"""Which slice of a Z-stack is in focus, and whether the others add anything to it."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from analysis.core.arrays import Array

SIGMAS = (1, 3)  # in pixels: finer detail is mostly noise, and coarser survives a blur
# Without a pinhole every slice gathers all the light, so a projection only adds haze to the sharpest.
MIN_LIGHT_KEPT, MIN_CORRELATION, MAX_SHARPNESS_KEPT = 0.75, 0.9, 0.95


class Focus(NamedTuple):
    sharpest: int
    is_through_focus: bool  # the other slices are that one, blurred


def find_focus(slices: Iterable[Array]) -> Focus:
    sharpness: list[float] = []
    means, floor = [], np.inf
    projection = best = np.full(1, -np.inf, np.float32)
    for plane in (one.astype(np.float32) for one in slices):
        projection = np.maximum(projection, plane)
        sharpness.append(_sharpness(plane))
        means.append(plane.mean())
        floor = min(floor, float(np.percentile(plane[::4, ::4], 1)))
        if sharpness[-1] >= max(sharpness):
            best = plane
    is_through_focus = (
        min(means) - floor > MIN_LIGHT_KEPT * (max(means) - floor)
        and _sharpness(projection) < MAX_SHARPNESS_KEPT * max(sharpness)
        and np.corrcoef(best.ravel(), projection.ravel())[0, 1] > MIN_CORRELATION
    )
    return Focus(int(np.argmax(sharpness)), bool(is_through_focus))


def _sharpness(plane: Array) -> float:
    fine, coarse = (cv2.GaussianBlur(plane, (0, 0), sigma) for sigma in SIGMAS)
    return float((fine - coarse).var())
