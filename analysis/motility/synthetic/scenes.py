"""Single labelled pictures from random microscopes, for training the detector."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import Floats
from analysis.motility.synthetic.optics import Microscope, WaveMicroscope, blur
from analysis.motility.synthetic.specimen import Plane, Sperm, add_debris, add_lens

SCENE_PX = 192
_DEFOCUS = {"sharp": (0.0, 0.1), "soft": (0.4, 2.0), "moving": (0.0, 1.6)}  # of each layer of cells, px
_CLUMPED_SHARE, _STUCK_SHARE = 0.15, 0.2  # of cells: beside another, and on debris


def random_scene(rng: np.random.Generator) -> tuple[NDArray[np.uint8], Floats, float]:
    """A picture with bright heads, their (x, y), and its scale."""
    scale = float(np.exp(rng.uniform(-0.25, 0.25)))
    by_waves, phase_contrast = rng.random() < 0.55, rng.random() < 0.55
    microscope = (WaveMicroscope if by_waves else Microscope).random(rng, scale, phase_contrast)
    crowd, dirt = rng.choice([0, 0.4, 1.5, 3.5], p=[0.12, 0.18, 0.4, 0.3]), rng.choice([2, 8, 20])
    tails = rng.choice([1.4, 1.0, 0.6, 0.25], p=[0.3, 0.45, 0.22, 0.03] if phase_contrast else [0.25] * 4)
    picture = np.zeros((SCENE_PX, SCENE_PX), np.float32)
    heads: list[Floats] = []
    for layer, (least, most) in _DEFOCUS.items():
        delay = np.zeros_like(picture)
        direction = rng.uniform(0, 2 * np.pi)
        for _ in range(rng.poisson(crowd)):
            place = rng.uniform(-2, SCENE_PX + 1, 2)
            if heads and rng.random() < _CLUMPED_SHARE:
                place = _beside(heads[-1], rng, scale)
            cell = Sperm.random(rng, scale * rng.uniform(0.92, 1))
            if not phase_contrast and rng.random() < 0.15:  # seen end on, in a deep chamber
                cell = replace(cell, length=0.8 * cell.length, width=0.72 * cell.length, tail_delay=0.03)
            faded = tails * (rng.uniform(0.1, 0.8) if layer == "moving" else 1)
            cell = replace(cell, tail_delay=cell.tail_delay * faded)
            cell.draw(delay, place[0], place[1], rng.uniform(0, 2 * np.pi), rng.uniform(0, 2 * np.pi))
            if layer != "moving" and rng.random() < _STUCK_SHARE:
                x, y = _beside(place, rng, 0.8 * scale)
                add_debris(delay, rng, x, y, scale)
            heads.append(place)
        for _ in range(rng.poisson(dirt * (0.1 if layer == "moving" else 1))):
            add_debris(delay, rng, rng.uniform(0, SCENE_PX), rng.uniform(0, SCENE_PX), scale)
        for _ in range(rng.poisson(2 * dirt) * (layer == "sharp")):  # the fine grain of seminal plasma
            (x, y), radius = rng.uniform(0, SCENE_PX, 2), scale * rng.uniform(0.6, 2.2)
            add_lens(delay, x, y, radius, radius, 0, rng.uniform(0.1, 0.8))
        defocus = scale * rng.uniform(least, most)
        if by_waves:
            defocus *= rng.choice([-1.6, 1.6]) if phase_contrast else rng.choice([-1, 0.3])
        seen = microscope.image(delay, defocus)
        picture += _smeared(seen, rng, direction, scale) if layer == "moving" else seen
    picture += _dust(rng, scale)
    return _photograph(picture, rng), np.array(heads).reshape(-1, 2), scale


def _beside(place: Floats, rng: np.random.Generator, scale: float) -> Floats:
    turn = rng.uniform(0, 2 * np.pi)
    return np.asarray(place + scale * rng.uniform(8, 15) * np.array([np.cos(turn), np.sin(turn)]))


def _smeared(picture: Plane, rng: np.random.Generator, direction: float, scale: float) -> Plane:
    """Move during the exposure, smoothly or between the two fields of an interlaced camera."""
    reach = scale * rng.uniform(0.5, 3.5) * np.array([np.cos(direction), np.sin(direction)])
    copies = [
        cv2.warpAffine(picture, np.column_stack([np.eye(2), reach * share]), picture.shape)
        for share in (-1, -0.33, 0.33, 1)
    ]
    smeared: Plane = np.mean(copies, axis=0, dtype=np.float32)
    if rng.random() < 0.12:
        smeared[::2], smeared[1::2] = copies[0][::2], copies[-1][1::2]
    return smeared * np.float32(rng.uniform(0.45, 1.1))


def _dust(rng: np.random.Generator, scale: float) -> Plane:
    """Dirt far out of focus: faint discs and rings."""
    dust = np.zeros((SCENE_PX, SCENE_PX), np.float32)
    for _ in range(rng.poisson(3)):
        x, y = rng.uniform(0, SCENE_PX, 2)
        radius, strength = scale * rng.uniform(3, 14), rng.normal(0.04, 0.1)
        add_lens(dust, x, y, radius, radius, 0, strength)
        add_lens(dust, x, y, 0.7 * radius, 0.7 * radius, 0, -strength * rng.uniform(0, 1.3))
    return blur(dust, 1.2)


def _photograph(contrast: Plane, rng: np.random.Generator) -> NDArray[np.uint8]:
    if rng.random() < 0.25:  # a weaker objective, enlarged
        size = int(SCENE_PX * rng.uniform(0.35, 0.7))
        small = cv2.resize(contrast, (size, size), interpolation=cv2.INTER_AREA)
        contrast = np.asarray(cv2.resize(small, contrast.shape), np.float32)
    shading = cv2.resize(rng.normal(0, 0.03, (4, 4)), contrast.shape, interpolation=cv2.INTER_CUBIC)
    noise = blur(rng.standard_normal(contrast.shape, np.float32), rng.uniform(0.3, 1.2)) * rng.uniform(0.5, 5)
    grey = rng.uniform(60, 130) + rng.uniform(60, 200) * (contrast + shading) + noise
    return as_jpeg(np.clip(grey, 0, 255).astype(np.uint8), int(rng.integers(35, 100)))


def as_jpeg(picture: NDArray[np.uint8], quality: int) -> NDArray[np.uint8]:
    packed = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE), np.uint8)
