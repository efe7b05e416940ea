"""Scenes that are more crowded than the outlined fields, pasted together from single nuclei."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from analysis.core.arrays import Array
from analysis.localization.synthetic.patterns import Random, ReferenceCell
from analysis.localization.training.scenes import Scene, scene_of

COLLAGE_PX, COLLAGE_DIAMETER = 384, 36
MIN_CUT_OUT_PX = 120


def cut_out(image: Array, mask: Array) -> Array:
    """(brightness, mask) around one nucleus, at COLLAGE_DIAMETER and with a mean of 1."""
    rows, columns = np.nonzero(mask)
    scale = COLLAGE_DIAMETER / (2 * np.sqrt(len(rows) / np.pi))
    move = np.array([[scale, 0, 48 - scale * columns.mean()], [0, scale, 48 - scale * rows.mean()]])
    pair = cv2.warpAffine(np.dstack([image / image[mask].mean(), mask]).astype(np.float32), move, (96, 96))
    pair[..., 0] *= np.minimum(2 * cv2.GaussianBlur(pair[..., 1], (0, 0), 1), 1)
    return pair


def whole_cut_out(light: Array, host: ReferenceCell) -> Array:
    """As `cut_out`, with the cell around the nucleus, and a mean of 1 over that."""
    scale = COLLAGE_DIAMETER / (2 * np.sqrt(host.nucleus.sum() / np.pi))
    move = np.column_stack([scale * np.eye(2), 72 - scale * host.centre])
    pair = np.dstack([light / (light[host.body].mean() + 1e-6), host.nucleus]).astype(np.float32)
    return cv2.warpAffine(pair, move, (144, 144))


def outlined_cut_outs(fields: Sequence[tuple[Array, Array]], most: int, rng: Random) -> list[Array]:
    """Whole nuclei of (image, mask) pairs, a few from each."""
    found = []
    for image, ids in fields:
        above = np.maximum(image - np.median(image[ids == 0]), 0.01).astype(np.float32)
        areas = np.bincount(ids.ravel())
        areas[[*ids[0], *ids[-1], *ids[:, 0], *ids[:, -1], 0]] = 0
        chosen = rng.permutation(np.flatnonzero(areas >= MIN_CUT_OUT_PX))[: -(-most // len(fields))]
        found += [cut_out(above, ids == one) for one in chosen]
    return found


def thresholded_cut_outs(stains: Iterable[Array]) -> list[Array]:
    """Of 8-bit images of one nucleus each, where a threshold gives one that is plainly single."""
    found = []
    for stain in stains:
        smooth = cv2.GaussianBlur(stain, (0, 0), 1.2)
        level = 0.8 * cv2.threshold(smooth, 0, 1, cv2.THRESH_OTSU)[0]
        rings = cv2.findContours((smooth > level).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        ring = max(rings, key=cv2.contourArea)
        if cv2.contourArea(ring) > max(500, 0.95 * cv2.contourArea(cv2.convexHull(ring))):
            mask = cv2.fillPoly(np.zeros_like(smooth), [ring], 1) > 0
            found.append(cut_out(stain.astype(np.float32), mask))
    return found


def drawn_cut_out(rng: Random) -> Array:
    """A plain ellipse, flat or domed, as nuclei look at low magnification."""
    y, x = np.mgrid[-48:48, -48:48] / 20
    radius = np.hypot(x * rng.uniform(1, 1.5), y)
    return cut_out(np.where(radius < 1, 1 - rng.choice([0, 0.3, 0.7]) * radius**2, 0), radius < 1)


def collage(cut_outs: Sequence[Array], rng: Random, spacing: float = 1.0) -> Scene:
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
