"""Scenes with known nuclei for the segmenters: real fields, and collages that are more crowded than those."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.localization.segmentation.nuclei import WORKING_DIAMETER, network_input
from analysis.localization.synthetic.patterns import Host
from benchmarks.localization.data import Array, atlas_cells

CROP_PX = 128
COLLAGE_PX, COLLAGE_DIAMETER = 384, 36
CORE_DEPTH = 0.4  # of a nucleus's deepest point


@dataclass(frozen=True)
class Scene:
    levels: list[Array]  # each half the last, of (brightness, inside, depth in the nucleus)
    diameter: float


def scene_of(image: Array, ids: Array) -> Scene:
    ids = ids.astype(np.uint16)
    apart = (ids > 0) & (cv2.morphologyEx(ids, cv2.MORPH_GRADIENT, np.ones((3, 3))) == 0)
    depth = (cv2.distanceTransform(apart.view(np.uint8), cv2.DIST_L2, 5) + 0.5) * (ids > 0)
    deepest = np.full(int(ids.max()) + 1, 1e-3, np.float32)
    np.maximum.at(deepest, ids.ravel(), depth.ravel())
    levels: list[Array] = [np.dstack([image / image.max(), ids > 0, depth / deepest[ids]]).astype(np.float32)]
    for _ in range(4):
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return Scene(levels, 2 * float(np.sqrt(np.median(np.bincount(ids.ravel())[ids[ids > 0]]) / np.pi)))


def cut_out(image: Array, mask: Array) -> Array:
    """(brightness, mask) around one nucleus, at COLLAGE_DIAMETER and with a mean of 1."""
    rows, columns = np.nonzero(mask)
    scale = COLLAGE_DIAMETER / (2 * np.sqrt(len(rows) / np.pi))
    move = np.array([[scale, 0, 48 - scale * columns.mean()], [0, scale, 48 - scale * rows.mean()]])
    pair = cv2.warpAffine(np.dstack([image / image[mask].mean(), mask]).astype(np.float32), move, (96, 96))
    pair[..., 0] *= np.minimum(2 * cv2.GaussianBlur(pair[..., 1], (0, 0), 1), 1)
    return pair


def whole_cut_out(light: Array, host: Host) -> Array:
    """As `cut_out`, with the cell around the nucleus, and a mean of 1 over that."""
    scale = COLLAGE_DIAMETER / (2 * np.sqrt(host.nucleus.sum() / np.pi))
    move = np.column_stack([scale * np.eye(2), 72 - scale * host.centre])
    pair = np.dstack([light / (light[host.body].mean() + 1e-6), host.nucleus]).astype(np.float32)
    return cv2.warpAffine(pair, move, (144, 144))


def outlined_cut_outs(fields: Sequence[tuple[Array, Array]]) -> list[Array]:
    found = []
    for image, ids in fields:
        above = np.maximum(image - np.median(image[ids == 0]), 0.01).astype(np.float32)
        cut = {*ids[0], *ids[-1], *ids[:, 0], *ids[:, -1], 0}
        found += [cut_out(above, ids == one) for one in np.unique(ids)[::3] if one not in cut]
    return found


def confocal_cut_outs() -> list[Array]:
    """The Atlas cells' nuclei, where a threshold gives one that is plainly single."""
    found = []
    for _, channels in atlas_cells():
        smooth = cv2.GaussianBlur(channels["nucleus"], (0, 0), 1.2)
        level = 0.8 * cv2.threshold(smooth, 0, 1, cv2.THRESH_OTSU)[0]
        rings = cv2.findContours((smooth > level).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        ring = max(rings, key=cv2.contourArea)
        if cv2.contourArea(ring) > max(500, 0.95 * cv2.contourArea(cv2.convexHull(ring))):
            mask = cv2.fillPoly(np.zeros_like(smooth), [ring], 1) > 0
            found.append(cut_out(channels["nucleus"].astype(np.float32), mask))
    return found


def drawn_cut_out(rng: np.random.Generator) -> Array:
    """A plain ellipse, flat or domed, as nuclei look at low magnification."""
    y, x = np.mgrid[-48:48, -48:48] / 20
    radius = np.hypot(x * rng.uniform(1, 1.5), y)
    return cut_out(np.where(radius < 1, 1 - rng.choice([0, 0.3, 0.7]) * radius**2, 0), radius < 1)


def collage(cut_outs: Sequence[Array], rng: np.random.Generator, spacing: float = 1.0) -> Scene:
    """Scatter and clump square (brightness, mask) pairs. `spacing` keeps them apart, in diameters."""
    side = len(cut_outs[0])
    image, ids = np.zeros((2, COLLAGE_PX + side, COLLAGE_PX + side), np.float32)
    places: list[Array] = []
    clumping, spread, adds = rng.uniform(0.3, 0.97), rng.uniform(0.05, 0.45), rng.random() < 0.4
    for _ in range(int(np.exp(rng.uniform(2.5, 6)))):
        place = rng.uniform(0, COLLAGE_PX, 2)
        if places and rng.random() < clumping:
            turn, gap = rng.uniform(0, 7), spacing * COLLAGE_DIAMETER * rng.uniform(0.75, 1.2)
            place = places[rng.integers(len(places))] + gap * np.array([np.cos(turn), np.sin(turn)])
        near = np.hypot(*(np.array(places) - place).T).min() if places else np.inf
        if place.min() < 0 or place.max() >= COLLAGE_PX or near < 0.7 * spacing * COLLAGE_DIAMETER:
            continue
        move = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), rng.lognormal(0, 0.15))
        pair = cv2.warpAffine(cut_outs[int(rng.integers(len(cut_outs)))], move, (side, side))
        window = np.s_[int(place[0]) : int(place[0]) + side, int(place[1]) : int(place[1]) + side]
        mask = pair[..., 1] > 0.5
        if not mask.any() or (ids[window][mask] > 0).mean() > 0.1:
            continue
        places.append(place)
        light = pair[..., 0] * rng.lognormal(0, spread) * (5 if rng.random() < 0.01 else 1)
        image[window] = image[window] + light if adds else np.maximum(image[window], light)
        ids[window][mask & ((ids[window] == 0) | (light >= image[window]))] = len(places)
    middle = np.s_[side // 2 : -side // 2, side // 2 : -side // 2]
    haze = rng.uniform(0, 0.5) * rng.integers(2) * cv2.GaussianBlur(image, (0, 0), rng.uniform(4, 14))
    return scene_of((image + haze)[middle], ids[middle])


def draw_crop(scene: Scene, rng: np.random.Generator, stained: bool = True) -> tuple[Array, Array]:
    """The network's input, and (inside, core, log2 of the size). Some are far from the working scale."""
    excess = rng.uniform(-0.65, 0.55) if rng.random() < 0.72 else rng.uniform(-3.2, 2.7)
    scale = WORKING_DIAMETER * 2**excess / scene.diameter
    level = int(np.clip(np.floor(0.3 - np.log2(scale)), 0, len(scene.levels) - 1))
    source = scene.levels[level]
    centre = rng.uniform(0.1, 0.9, 2) * source.shape[1::-1]
    move = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), scale * 2**level)
    move[0] *= rng.choice([-1, 1]) * rng.uniform(0.87, 1.15)
    move[:, 2] = CROP_PX / 2 - move[:, :2] @ centre
    image: Array
    image, inside, depth = cv2.split(
        cv2.warpAffine(source, move, (CROP_PX, CROP_PX), borderMode=cv2.BORDER_REFLECT)
    )
    if rng.random() < 0.03:
        image, inside, depth = image * 0, inside * 0, depth * 0
    if rng.random() < 0.4:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.9) * min(1, 2**excess))
    lit = inside > 0.5 if stained else image > image.mean()
    usual = float(image[lit].mean()) + 1e-4 if lit.any() else 0.2
    image = (image / usual) ** np.float32(rng.uniform(0.75, 1.3))
    if rng.random() < 0.15:
        image = np.minimum(image, rng.uniform(0.7, 1.5))
    light = cv2.resize(rng.random((3, 3), np.float32), (CROP_PX, CROP_PX), interpolation=cv2.INTER_CUBIC)
    image = image + light * rng.uniform(0, 1) ** 4 * 1.5
    noise: Array = rng.standard_normal(image.shape, np.float32)
    if rng.random() < 0.4:  # as in an image that was enlarged
        noise = 2 * cv2.GaussianBlur(noise, (0, 0), rng.uniform(0.6, 1.6))
    floor = np.percentile(image[::4, ::4], 2)
    # Against a high floor, the nuclei's own contrast is all that noise may be measured by.
    contrast = max(float(image[lit].mean() - floor), 0.02) if lit.any() else 1
    if rng.random() < (0.2 if stained else 0.6):  # few photons, as in a confocal image
        noise *= 2.5 * np.sqrt(np.maximum(image - floor, 0) / contrast)
    image = (
        image + noise * contrast * np.exp(rng.uniform(-6, -1.7) if stained else rng.uniform(-3.5, -1.2))
    ).astype(np.float32)
    if rng.random() < 0.2:  # something far brighter, elsewhere in the field
        image[:8, :8], inside[:8, :8], depth[:8, :8] = rng.uniform(2, 14), 0, 0
    return network_input(image), np.stack([inside, depth > CORE_DEPTH, np.full_like(depth, excess)])
