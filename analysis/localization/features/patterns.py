"""Compartment and texture features of a crop. All are ratios, and none changes when the crop is rotated."""

from typing import Any

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.core.arrays import Array
from analysis.localization.features.crops import CROP_PX, ER, IN_NUCLEUS, PROTEIN, REGIONS, TUBULES
from analysis.localization.features.pattern_names import NAMES, Features, Rings, Zones
from analysis.localization.features.texture import TINY, describe_region

OUTLINE_CLEARANCE_PX = 1.5  # the step at the nucleus's outline would otherwise pass for texture
EDGE_PX = 3  # the depth of the cell's edge, and of the band under it
ON_TUBULES = 1.3  # of the tubules' mean in the cell


# Between the rings, by distance from the nucleus's outline in its radii; negative inside.
_RIM = 0.14
_RING_EDGES = np.array([-0.6, -0.35, -_RIM, 0, _RIM, 0.4, 0.8, 1.3], np.float32)


def describe(crops: Array) -> NDArray[np.float32]:
    """(crops, NAMES), from crops as `cut_crops` gives them. All are 0 for a crop without a nucleus."""
    features = np.zeros((len(crops), len(NAMES)), np.float32)
    for row, crop in zip(features, np.asarray(crops), strict=True):
        if (crop[..., REGIONS] == IN_NUCLEUS).any():
            row[:] = _flattened(_describe(crop), [])
    return features


def by_name(features: Array) -> dict[str, Array]:
    return dict(zip(NAMES, features.T, strict=True))


def perceptual_hash(image: Array) -> NDArray[np.bool_]:
    """pHash: which of the 64 lowest frequencies of a 32-pixel copy lie above their median."""
    low = cv2.dct(cv2.resize(image, (32, 32), interpolation=cv2.INTER_AREA))[:8, :8]
    return np.asarray(low > np.sort(low, axis=None)[31:33].mean())


def _flattened(nested: tuple[Any, ...], values: list[float]) -> list[float]:
    for part in nested:
        if isinstance(part, tuple):
            _flattened(part, values)
        else:
            values.append(part)
    return values


def _describe(crop: Array) -> Features:
    left, top, width, height = cv2.boundingRect(crop[..., REGIONS])
    box = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
    (light, means), regions = _relative_light(crop[box].copy()), crop[*box, REGIONS]
    nucleus, body = (regions == IN_NUCLEUS).view(np.uint8), (regions > 0).view(np.uint8)
    radius = (cv2.countNonZero(nucleus) / np.pi) ** 0.5
    place = (_depth(1 - nucleus) - _depth(nucleus)) / np.float32(radius)
    clearance = OUTLINE_CLEARANCE_PX / radius
    depth = _depth(body)
    has_nucleus, has_tubules, has_er = means[1:] > 0
    return Features(
        nucleus=describe_region(light, place, place < -clearance),
        cytoplasm=describe_region(light, place, (place > clearance) & (body > 0)),
        ring=Rings(*_rings(light, place, depth)),
        zone=_zones(light, place, depth),
        nucleus_size=np.log(6 * radius / CROP_PX),
        tubules_hash=_hash_distance(crop, means, TUBULES),
        er_hash=_hash_distance(crop, means, ER),
        has_nucleus=has_nucleus,
        has_tubules=has_tubules,
        has_er=has_er,
    )


def _hash_distance(crop: Array, means: Array, stain: int) -> float:
    if not (means[PROTEIN] and means[stain]):
        return 0.5
    own, other = (perceptual_hash(np.square(crop[..., one], dtype=np.float32)) for one in (PROTEIN, stain))
    return float(np.mean(own != other))


def _depth(mask: Array) -> Array:
    return np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 3), CROP_PX)


@njit(cache=True, nogil=True)
def _relative_light(crop: Array) -> tuple[Array, Array]:
    """Each stain's brightness over its mean in the cell, and those means."""
    light, means, area = np.empty((*crop.shape[:2], REGIONS), np.float32), np.zeros(REGIONS), 0
    for y in range(len(crop)):
        for x in range(crop.shape[1]):
            if crop[y, x, REGIONS]:
                area += 1
                for stain in range(REGIONS):
                    means[stain] += np.float32(crop[y, x, stain]) ** 2
    means /= area
    factors = (1 / np.maximum(means, 1)).astype(np.float32)
    for y in range(len(crop)):
        for x in range(crop.shape[1]):
            for stain in range(REGIONS):
                light[y, x, stain] = np.float32(crop[y, x, stain]) ** 2 * factors[stain]
    return light, means


@njit(cache=True, nogil=True)
def _log_mean(total: float, count: float) -> float:
    return float(np.log(total / count + TINY)) if count else 0.0


@njit(cache=True, nogil=True)
def _rings(light: Array, place: Array, depth: Array) -> Array:
    """The protein's mean in each ring. One that the cell does not reach repeats the one inside it."""
    sums, counts = np.zeros(len(_RING_EDGES) + 1), np.zeros(len(_RING_EDGES) + 1)
    for y in range(len(place)):
        for x in range(place.shape[1]):
            if depth[y, x]:
                ring = 0
                for edge in _RING_EDGES:
                    ring += place[y, x] > edge
                sums[ring] += light[y, x, PROTEIN]
                counts[ring] += 1
    for ring in range(len(sums)):
        sums[ring] = _log_mean(sums[ring], counts[ring]) if counts[ring] or not ring else sums[ring - 1]
    return sums


@njit(cache=True, nogil=True)
def _zones(light: Array, place: Array, depth: Array) -> Zones:
    edge = under_edge = on_tubules = over_nucleus = 0.0
    edge_px = under_edge_px = on_tubules_px = nucleus_px = 0
    for y in range(len(place)):
        for x in range(place.shape[1]):
            protein, tubules = light[y, x, PROTEIN], light[y, x, TUBULES]
            if place[y, x] < 0:
                over_nucleus, nucleus_px = over_nucleus + tubules, nucleus_px + 1
            elif place[y, x] > _RIM and depth[y, x]:
                if depth[y, x] <= EDGE_PX:
                    edge, edge_px = edge + protein, edge_px + 1
                elif depth[y, x] < 2 * EDGE_PX:
                    under_edge, under_edge_px = under_edge + protein, under_edge_px + 1
                if tubules > ON_TUBULES:
                    on_tubules, on_tubules_px = on_tubules + protein, on_tubules_px + 1
    return Zones(
        edge=_log_mean(edge, edge_px),
        under_edge=_log_mean(under_edge, under_edge_px),
        on_tubules=_log_mean(on_tubules, on_tubules_px),
        tubules_over_nucleus=_log_mean(over_nucleus, nucleus_px),
    )
