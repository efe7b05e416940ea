"""Fields with known nuclei, and crops of them as any microscope might have taken them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.core.arrays import Array
from analysis.localization.segmentation.maps import WORKING_DIAMETER, network_input
from analysis.localization.segmentation.nuclei import usual_diameter
from analysis.localization.synthetic.patterns import Random, blur, spread
from analysis.vision.regions import resized

CROP_PX = 128
CORE_DEPTH = 0.45  # of a nucleus's deepest point
MAX_DIAMETER_PX = 64  # a scene is kept no finer
MAX_BLUR = 0.34  # the standard deviation, in diameters


@dataclass(frozen=True)
class Scene:
    levels: list[Array]  # each half the last, of (brightness, inside, depth in the nucleus, near a contact)
    diameter: float
    places: Array  # (x, y) of points in nuclei, as fractions of the sides


def scene_of(image: Array, ids: Array) -> Scene:
    """`ids` is 0 between the nuclei, and each one's own number, under 65,536, in it."""
    if (scale := MAX_DIAMETER_PX / usual_diameter(ids.astype(int))) < 1:
        ids = cv2.resize(
            ids.astype(np.uint16), None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST_EXACT
        )
    ids = np.asarray(ids, np.uint16)
    image, diameter = resized(image, ids.shape), usual_diameter(ids)
    apart = (ids > 0) & (cv2.morphologyEx(ids, cv2.MORPH_GRADIENT, np.ones((3, 3))) == 0)
    depth = (cv2.distanceTransform(apart.view(np.uint8), cv2.DIST_L2, 5) + 0.5) * (ids > 0)
    deepest = np.full(int(ids.max()) + 1, 1e-3, np.float32)
    np.maximum.at(deepest, ids.ravel(), depth.ravel())
    around = np.ones((2 * round(diameter / 9) + 3,) * 2)
    highest, lowest = cv2.dilate(ids, around), cv2.erode(ids - np.uint16(1), around) + np.uint16(1)
    light = (image - image.min()) / (np.ptp(image) + 1e-9)
    levels: list[Array] = [
        np.dstack([light, ids > 0, depth / deepest[ids], highest != lowest]).astype(np.float32)
    ]
    while len(levels) < 5 and min(levels[-1].shape[:2]) >= 4:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    places = 4 * np.argwhere(ids[::4, ::4])[:, ::-1] / ids.shape[::-1]
    return Scene(levels, diameter, places.astype(np.float32))


def draw_crop(scene: Scene, rng: Random, stained: bool = True) -> tuple[Array, Array, float]:
    """The network's input; flags (inside, core, near a contact, not mirrored); and the size, in octaves.

    Some crops are far from the working scale, to teach the size.
    """
    excess = rng.uniform(-0.65, 0.6) if rng.random() < 0.74 else rng.uniform(-3.2, 2.7)
    diameter = WORKING_DIAMETER * 2**excess
    view, is_own = _view(scene, diameter / scene.diameter, rng)
    image: Array
    image, inside, depth, contact = cv2.split(view)
    if rng.random() < 0.025:
        image, inside, depth = image * 0, inside * 0, depth * 0
    lit = inside > 0.5 if stained else image > image.mean()
    image = _restained(image, inside, lit, diameter, rng) if stained else _relative(image, lit)
    image = _defocused(image, diameter, rng) if stained or rng.random() < 0.3 else image
    image = _detected(_shaded(image, rng), lit, diameter, stained, rng)
    truth = np.stack([inside > 0.5, depth > CORE_DEPTH, contact > 0.5, is_own])
    if rng.random() < 0.2:  # something far brighter, elsewhere in the field
        image[:8, :8], truth[:, :8, :8] = rng.uniform(2, 14), False
    if rng.random() < 0.04:  # the blank margin of a stitched image
        margin = rng.integers(CROP_PX // 2, CROP_PX)
        image[margin:], truth[:, margin:] = image.min() - rng.uniform(0, 0.4), False
    return network_input(image), truth, excess


def _view(scene: Scene, scale: float, rng: Random) -> tuple[Array, Array]:
    """Rotated and stretched; and where it is clear of the scene's edge, past which the scene is mirrored."""
    level = int(np.clip(np.floor(0.3 - np.log2(scale)), 0, len(scene.levels) - 1))
    source, zoom = scene.levels[level], scale * 2**level
    centre = rng.uniform(0.1, 0.9, 2) * source.shape[1::-1]
    if len(scene.places) and rng.random() < 0.6:
        centre = scene.places[rng.integers(len(scene.places))] * source.shape[1::-1]
        centre += rng.uniform(-0.35, 0.35, 2) * min(CROP_PX / zoom, len(source))
    move = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), zoom)
    move[0] *= rng.choice([-1, 1]) * rng.uniform(0.85, 1.18)
    move[:, 2] = CROP_PX / 2 - move[:, :2] @ centre
    own = cv2.warpAffine(
        np.ones(source.shape[:2], np.uint8), move, (CROP_PX, CROP_PX), flags=cv2.INTER_NEAREST
    )
    view = cv2.warpAffine(source, move, (CROP_PX, CROP_PX), borderMode=cv2.BORDER_REFLECT)
    return view, cv2.erode(own, np.ones((7, 7))) > 0


def _smooth_noise(grain_px: float, rng: Random) -> Array:
    side = int(np.clip(CROP_PX / grain_px, 2, CROP_PX))
    coarse = rng.standard_normal((side, side), np.float32)
    return cv2.resize(coarse, (CROP_PX, CROP_PX), interpolation=cv2.INTER_CUBIC)


def _relative(image: Array, lit: Array) -> Array:
    return np.asarray(image / np.float32(image[lit].mean() + 1e-4 if lit.any() else 0.2))


def _restained(image: Array, inside: Array, lit: Array, diameter: float, rng: Random) -> Array:
    """With other chromatin, other contrast, and stain in the cytoplasm or from other planes."""
    if rng.random() < 0.2:
        image = image * np.exp(
            rng.uniform(0.1, 0.5) * inside * _smooth_noise(diameter / spread(rng, 4, 12), rng)
        )
    image = _relative(image, lit) ** np.float32(spread(rng, 0.65, 1.4))
    if rng.random() < 0.3:
        halo = _blurred(image, diameter * spread(rng, 0.2, 1), 2)
        image = image + halo * np.exp(0.3 * _smooth_noise(diameter / 2, rng)) * spread(rng, 0.1, 1.5)
    return image


def _defocused(image: Array, diameter: float, rng: Random) -> Array:
    """By any spread of light from a peak to a disc, and at times projected with the plane in focus."""
    if rng.random() < 0.57:
        return image
    blurred = _blurred(image, diameter * rng.uniform(0.02, MAX_BLUR), spread(rng, 1.3, 6))
    return np.maximum(image, blurred) if rng.random() < 0.2 else blurred


def _blurred(image: Array, sigma: float, flatness: float) -> Array:
    """By exp(-r ** flatness), scaled to a standard deviation of `sigma` pixels."""
    side = max(4, round(CROP_PX / max(1, sigma / 1.7)))
    sigma *= side / CROP_PX
    radius = np.hypot(*np.mgrid[-5:6, -5:6])
    unit = np.sqrt(math.gamma(4 / flatness) / math.gamma(2 / flatness) / 2)
    kernel = np.exp(-((radius * unit / sigma) ** flatness)).astype(np.float32)
    small = cv2.filter2D(resized(image, (side, side)), -1, kernel / kernel.sum())
    return cv2.resize(small, (CROP_PX, CROP_PX), interpolation=cv2.INTER_CUBIC)


def _shaded(image: Array, rng: Random) -> Array:
    gain = np.exp(_smooth_noise(CROP_PX / 2, rng) * rng.uniform(0, 0.7) ** 2)
    return np.asarray(image * gain + _smooth_noise(CROP_PX / 3, rng) * (0.45 * rng.random() ** 4))


def _detected(image: Array, lit: Array, diameter: float, stained: bool, rng: Random) -> Array:
    """Through a detector: with coarse pixels, noise, saturation and few grey levels."""
    floor = np.percentile(image[::4, ::4], 2)
    # Against a high floor, the nuclei's own contrast is all that noise may be measured by.
    contrast = max(float(image[lit].mean() - floor), 0.02) if lit.any() else 1
    side = round(CROP_PX * min(1, spread(rng, 6, 22) / diameter)) if rng.random() < 0.3 else CROP_PX
    image = (resized(image, (side, side)) - np.float32(floor)) / np.float32(contrast)
    noise: Array = rng.standard_normal(image.shape, np.float32)
    if side == CROP_PX and rng.random() < 0.25:
        noise = 2 * blur(noise, rng.uniform(0.6, 1.6))
    if rng.random() < (0.25 if stained else 0.6):  # few photons, as in a confocal image
        noise *= 2.5 * np.sqrt(np.maximum(image, 0))
    strength = np.exp(rng.uniform(-6, -1.2) if stained else rng.uniform(-3.5, -1.2))
    image = image + noise * np.float32(strength * (side / CROP_PX) ** 0.5)
    if rng.random() < 0.12:
        image = np.minimum(image, rng.uniform(0.7, 1.5))
    if rng.random() < 0.1:
        levels = spread(rng, 4, 30)
        image = np.rint(np.maximum(image, 0) * levels) / levels
    return resized(image, (CROP_PX, CROP_PX))
