"""Outlines with a fixed number of vertices, so that a million of them are one array, and their shapes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

VERTICES = 24


def even_outlines(points: NDArray[Any], starts: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """Respace closed rings, keeping each one's area. Ring i is `points[starts[i] : starts[i + 1]]`.

    Also gives the areas, which are positive for rings that run clockwise on the screen.
    """
    if len(starts) < 2:
        return np.zeros((0, VERTICES, 2), np.float32), np.zeros(0)
    closed = np.insert(points.astype(np.float64), starts[1:], points[starts[:-1]], axis=0)
    first = starts[:-1] + np.arange(len(starts) - 1)
    last = first + np.diff(starts)
    x, y = closed.T
    walked = np.concatenate([[0], np.cumsum(np.hypot(np.diff(x), np.diff(y)))])
    swept = np.concatenate([[0], np.cumsum(x[:-1] * np.diff(y) - y[:-1] * np.diff(x))])
    areas = (swept[last] - swept[first]) / 2
    stops = walked[first, None] + (walked[last] - walked[first])[:, None] * np.arange(VERTICES) / VERTICES
    outlines = np.stack([np.interp(stops, walked, x), np.interp(stops, walked, y)], axis=2)
    middle = outlines.mean(1, keepdims=True)
    kept = np.abs(_cross(outlines - middle).sum(1)) / 2
    growth = np.sqrt(np.clip(np.abs(areas) / np.maximum(kept, 1e-9), 0.8, 1.25))
    return (middle + (outlines - middle) * growth[:, None, None]).astype(np.float32), areas


def circles(centres: NDArray[Any], radius: float) -> NDArray[np.float32]:
    turn = np.arange(VERTICES) * 2 * np.pi / VERTICES
    return np.asarray(centres[:, None] + radius * np.column_stack([np.cos(turn), np.sin(turn)]), np.float32)


def outline_areas(outlines: NDArray[Any]) -> NDArray[Any]:
    """Of outlines (n, VERTICES, 2), in square pixels."""
    return np.asarray(np.abs(_cross(outlines - outlines[:, :1]).sum(1)) / 2)


def measure_outlines(outlines: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Centroid, area, perimeter, and the axes of the ellipse with the same second moments, in pixels."""
    middle = outlines.mean(1, dtype=np.float64)
    local = outlines - middle[:, None]
    cross = _cross(local)
    x, y = local[..., 0], local[..., 1]
    next_x, next_y = np.roll(x, -1, 1), np.roll(y, -1, 1)
    signed = cross.sum(1) / 2
    weight = cross / np.where(np.abs(signed) < 1e-9, 1e-9, signed)[:, None]
    mean_x, mean_y = ((x + next_x) * weight).sum(1) / 6, ((y + next_y) * weight).sum(1) / 6
    xx = ((x * x + x * next_x + next_x * next_x) * weight).sum(1) / 12 - mean_x**2
    yy = ((y * y + y * next_y + next_y * next_y) * weight).sum(1) / 12 - mean_y**2
    xy = ((2 * x * y + x * next_y + next_x * y + 2 * next_x * next_y) * weight).sum(1) / 24 - mean_x * mean_y
    spread = np.hypot((xx - yy) / 2, xy)
    return {
        "centre": middle + np.column_stack([mean_x, mean_y]),
        "area": np.abs(signed),
        "perimeter": np.hypot(next_x - x, next_y - y).sum(1),
        "length": 4 * np.sqrt(np.maximum((xx + yy) / 2 + spread, 1e-9)),
        "width": 4 * np.sqrt(np.maximum((xx + yy) / 2 - spread, 1e-9)),
    }


def _cross(outlines: NDArray[Any]) -> NDArray[Any]:
    following = np.roll(outlines, -1, 1)
    return np.asarray(outlines[..., 0] * following[..., 1] - outlines[..., 1] * following[..., 0])
