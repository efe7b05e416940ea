"""Compartment and texture features of a crop. All are ratios, and none changes when the crop is turned."""

from typing import Any

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.localization.features.crops import CROP_PX, IN_NUCLEUS, REGIONS
from analysis.localization.features.names import (
    INDEX,
    NAMES,
    OF_A_REGION,
    PEAK_HEIGHTS,
    PEAK_RANKS,
    QUANTILES,
    RING_EDGES,
    RINGS,
)

Array = NDArray[Any]

SIGMAS = (0.8, 1.6, 3.2)
_TINY = 0.02  # of the cell's mean, so that ratios of darkness stay near 1


def describe(crops: Array) -> NDArray[np.float32]:
    """(crops, NAMES)"""
    features = np.zeros((len(crops), len(NAMES)), np.float32)
    for row, crop in zip(features, crops, strict=True):
        _describe(np.asarray(crop), row)
    return features


def perceptual_hash(image: Array) -> NDArray[np.bool_]:
    """pHash: which of the 64 lowest frequencies of a 32-pixel copy lie above their median."""
    low = cv2.dct(cv2.resize(image, (32, 32), interpolation=cv2.INTER_AREA))[:8, :8]
    return np.asarray(low > np.sort(low, axis=None)[31:33].mean())


def _describe(crop: Array, row: Array) -> None:
    regions = crop[..., REGIONS]
    nucleus, body = (regions == IN_NUCLEUS).view(np.uint8), (regions > 0).view(np.uint8)
    if not nucleus.any():
        return
    light = np.square(crop[..., :REGIONS], dtype=np.float32)
    means = np.array(cv2.mean(light, body))
    light *= (1 / np.maximum(means, 1)).astype(np.float32)
    radius = (cv2.countNonZero(nucleus) / np.pi) ** 0.5
    place = (_depth(1 - nucleus) - _depth(nucleus)) / np.float32(radius)
    # Each region keeps clear of the nucleus's outline, whose step would otherwise pass for texture.
    core, cytoplasm = place < -1.5 / radius, (place > 1.5 / radius) & (body > 0)
    for index, region in enumerate((core, cytoplasm)):
        left, top, width, height = cv2.boundingRect(region.view(np.uint8))
        if min(width, height) < 3:
            continue
        box = np.s_[top : top + height, left : left + width]
        weight = region[box].astype(np.float32)
        own = light[box] * weight[..., None]
        weights = np.stack([_blur(weight, sigma) for sigma in SIGMAS])
        protein = np.ascontiguousarray(own[..., 0])
        blurred = np.stack([_blur(protein, sigma) for sigma in SIGMAS]) / np.maximum(weights, 1e-3)
        part = row[index * len(OF_A_REGION) : (index + 1) * len(OF_A_REGION)]
        _region(own, blurred, _blur(own, SIGMAS[1]), weights[1], weight, place[box].copy(), part)
    _whole(light, place, _depth(body), row[INDEX[RINGS[0]] : INDEX["nucleus_size"]])
    hashes = [perceptual_hash(light[..., index].copy()) if means[index] else None for index in (0, 2, 3)]
    apart = [0.5 if hashes[0] is None or one is None else np.mean(one != hashes[0]) for one in hashes[1:]]
    row[INDEX["nucleus_size"] :] = [np.log(6 * radius / CROP_PX), *apart, *(means[1:] > 0)]


def _depth(mask: Array) -> Array:
    return np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 3), CROP_PX)


def _blur(image: Array, sigma: float) -> Array:
    size = 2 * round(2.4 * sigma) + 1
    return cv2.GaussianBlur(image, (size, size), sigma, borderType=cv2.BORDER_CONSTANT)


@njit(cache=True, nogil=True)
def _whole(light: Array, place: Array, depth: Array, out: Array) -> None:
    """The protein's mean in each ring, at the cell's edge and on its tubules; the tubules' in the nucleus."""
    rings = len(RING_EDGES) + 1
    sums, counts = np.zeros(rings + 4), np.zeros(rings + 4)
    for y in range(len(place)):
        for x in range(place.shape[1]):
            if depth[y, x] == 0:
                continue
            protein, ring = light[y, x, 0], 0
            for edge in RING_EDGES:
                ring += place[y, x] > edge
            sums[ring] += protein
            counts[ring] += 1
            if place[y, x] < 0:
                sums[rings + 3] += light[y, x, 2]
                counts[rings + 3] += 1
            elif place[y, x] > 0.14:
                if depth[y, x] < 6:
                    sums[rings + (depth[y, x] > 3)] += protein
                    counts[rings + (depth[y, x] > 3)] += 1
                sums[rings + 2] += protein * (light[y, x, 2] > 1.3)
                counts[rings + 2] += light[y, x, 2] > 1.3
    for index in range(len(sums)):
        if counts[index]:
            out[index] = np.log(sums[index] / counts[index] + _TINY)
        elif 0 < index < rings:
            out[index] = out[index - 1]


@njit(cache=True, nogil=True, fastmath=True)
def _region(
    light: Array, blurred: Array, soft: Array, weight: Array, region: Array, place: Array, out: Array
) -> None:
    """Fill `out` in the order of OF_A_REGION. `soft` over `weight` is `light`, blurred."""
    ys, xs = np.nonzero(region)
    count = len(ys)
    levels, stains = np.empty((4, count), np.float32), np.empty((3, 2, count), np.float32)
    for i in range(count):
        y, x = ys[i], xs[i]
        levels[0, i] = light[y, x, 0]
        for scale in range(3):
            levels[scale + 1, i] = blurred[scale, y, x]
            stains[scale, 0, i] = soft[y, x, scale + 1] / weight[y, x]
            stains[scale, 1, i] = light[y, x, scale + 1] - stains[scale, 0, i]
    mean = levels[0].mean() + _TINY
    out[0] = np.log(mean)
    quantiles = _quantiles(levels[1])
    out[1:7] = np.log(quantiles / mean + _TINY)
    for band in range(4):
        _moments(levels[band] - levels[band + 1] if band < 3 else levels[3], mean, out[7 + 4 * band :])
    for stain in range(3):
        out[23 + 2 * stain] = _correlation(levels[2], stains[stain, 0])
        out[24 + 2 * stain] = _correlation(levels[0] - levels[2], stains[stain, 1])
    for scale in range(2):
        _shapes(blurred[scale], ys, xs, out[29 + 4 * scale :])
    _peaks(blurred, ys, xs, place, mean, out[37:])
    _spread(levels[2], ys, xs, place, out[46:])
    holes = stains[0, 0] < 0.8 * stains[0, 0].mean()
    out[50] = np.log((levels[1][holes].mean() + _TINY) / mean) if holes.any() else 0


@njit(cache=True, nogil=True)
def _quantiles(values: Array) -> Array:
    """From a histogram of square roots, which is several times quicker than sorting."""
    top = values.max() + 1e-6
    counts = np.zeros(256)
    for value in values:
        counts[int(255 * np.sqrt(max(value, 0) / top))] += 1
    return np.asarray(top * ((np.searchsorted(np.cumsum(counts), QUANTILES * len(values)) + 0.5) / 255) ** 2)


@njit(cache=True, nogil=True, fastmath=True)
def _moments(values: Array, mean: float, out: Array) -> None:
    middle, second, third, fourth = values.mean(), 1e-8, 0.0, 0.0
    for value in values:
        off = value - middle
        second += off * off
        third += off * off * off
        fourth += off * off * off * off
    spread = np.sqrt(second / len(values))
    out[0] = np.log(spread / mean + 0.005)
    out[1] = np.arcsinh(third / len(values) / spread**3)
    out[2] = np.log(fourth / len(values) / spread**4 + 1)
    out[3] = np.log(max(values.max() - middle, 0) / mean + _TINY)


@njit(cache=True, nogil=True, fastmath=True)
def _correlation(first: Array, second: Array) -> float:
    first_mean, second_mean, both, firsts, seconds = first.mean(), second.mean(), 0.0, 1e-6, 1e-6
    for index in range(len(first)):
        a, b = first[index] - first_mean, second[index] - second_mean
        both, firsts, seconds = both + a * b, firsts + a * a, seconds + b * b
    return float(both / np.sqrt(firsts * seconds))


@njit(cache=True, nogil=True, fastmath=True)
def _shapes(image: Array, ys: Array, xs: Array, out: Array) -> None:
    """From the curvatures: how much is ridge or blob, and whether ridges agree nearby and all over."""
    height, width = image.shape
    patches = np.zeros((height // 8 + 1, width // 8 + 1, 3))
    ridges = blobs = total = 1e-9
    for index in range(len(ys)):
        y, x = ys[index], xs[index]
        if not (0 < y < height - 1 and 0 < x < width - 1):
            continue
        xx = image[y, x - 1] + image[y, x + 1] - 2 * image[y, x]
        yy = image[y - 1, x] + image[y + 1, x] - 2 * image[y, x]
        xy = (image[y - 1, x - 1] + image[y + 1, x + 1] - image[y - 1, x + 1] - image[y + 1, x - 1]) / 4
        along = (xx - yy) / 2
        unlike, bulge = np.sqrt(along * along + xy * xy), -(xx + yy) / 2
        total += bulge * bulge + unlike * unlike
        if bulge > 0:
            ridges += min(bulge, unlike) ** 2
            blobs += max(bulge - unlike, 0) ** 2
            patches[y // 8, x // 8, 0] += along * bulge
            patches[y // 8, x // 8, 1] += xy * bulge
            patches[y // 8, x // 8, 2] += unlike * bulge
    strength = patches[..., 2].sum() + 1e-9
    out[0], out[1] = ridges / total, blobs / total
    out[2] = np.hypot(patches[..., 0], patches[..., 1]).sum() / strength
    out[3] = np.hypot(patches[..., 0].sum(), patches[..., 1].sum()) / strength


@njit(cache=True, nogil=True)
def _peaks(blurred: Array, ys: Array, xs: Array, place: Array, mean: float, out: Array) -> None:
    band = blurred[0] - blurred[2]
    height, width = band.shape
    heights, found, best, where = np.zeros(len(ys) + PEAK_RANKS[-1] + 1), 0, 0.0, 0.0
    for index in range(len(ys)):
        y, x = ys[index], xs[index]
        value = band[y, x]
        is_peak = value > 0
        for row in range(max(y - 1, 0), min(y + 2, height) if is_peak else 0):
            for column in range(max(x - 1, 0), min(x + 2, width)):
                is_peak &= band[row, column] <= value
        if is_peak:
            heights[found], found = value / mean, found + 1
            if value > best:
                best, where = value, place[y, x]
    ranked = np.sort(heights[: max(found, PEAK_RANKS[-1] + 1)])[::-1]
    out[:5] = np.log(ranked[PEAK_RANKS] + _TINY)
    for index in range(3):
        out[5 + index] = np.log1p((ranked > PEAK_HEIGHTS[index]).sum())
    out[8] = min(where, 3)


@njit(cache=True, nogil=True, fastmath=True)
def _spread(values: Array, ys: Array, xs: Array, place: Array, out: Array) -> None:
    """Where the brightest parts lie: to one side, close together, and how far from the nucleus."""
    mean, middle_y, middle_x = values.mean(), ys.mean(), xs.mean()
    mass = down = across = moment = depth = 0.0
    extent = squares = 1e-9
    for index in range(len(values)):
        y, x = ys[index] - middle_y, xs[index] - middle_x
        excess = max(values[index] - mean, 0) ** 2 + 1e-9
        mass, down, across = mass + excess, down + excess * y, across + excess * x
        moment, extent = moment + excess * (x * x + y * y), extent + (x * x + y * y) / len(values)
        depth, squares = depth + excess * place[ys[index], xs[index]], squares + excess * excess
    shift = (down * down + across * across) / (mass * mass)
    out[0] = np.sqrt(shift / extent)
    out[1] = np.sqrt(max(moment / mass - shift, 0) / extent)
    out[2] = min(depth / mass, 3)
    out[3] = np.log(mass * mass / squares / len(values) + 1e-4)
