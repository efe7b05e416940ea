"""Synthetic fish that shoal in a round tank, and a film of them, for the demo, tests and benchmarks."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from analysis.behavior.geometry.vectors import directions, lengths, rotated, unit_vectors, wrapped
from analysis.core.arrays import Floats
from analysis.io.video.frames import Frame

LENGTH = 36.0
_ALONG = np.array([0.42, 0.36, 0.2, 0.0, -0.25, -0.58])
_HALF_WIDTH = np.array([0.015, 0.06, 0.095, 0.085, 0.05, 0.015])
_SUBPIXELS = 4  # bits


def tank(side: int) -> Floats:
    return (side - 1) / 2 + 0.48 * side * unit_vectors(np.linspace(0, 2 * np.pi, 24, endpoint=False))


def shoal(animals: int, frames: int, side: int, seed: int = 0, pull: float = 0.05) -> tuple[Floats, Floats]:
    """Centres and headings of fish that kick and glide, and turn to each other by `pull`."""
    rng, middle = np.random.default_rng(seed), (side - 1) / 2
    places = middle + 0.25 * side * unit_vectors(np.arange(animals) * 2 * np.pi / animals)
    facing, speeds, turning = rng.uniform(-np.pi, np.pi, animals), np.full(animals, 2.0), np.zeros(animals)
    centres, headings = np.empty((frames, animals, 2)), np.empty((frames, animals))
    for frame in range(frames):
        centres[frame], headings[frame] = places, facing
        to_others, to_middle = places.mean(0) - places, middle - places
        danger = np.clip((lengths(to_middle) / side - 0.28) / 0.1, 0, 2)
        wish = pull * np.sin(directions(to_others) - facing) * np.tanh(lengths(to_others) / LENGTH - 1)
        wish += 0.1 * danger * wrapped(directions(to_middle) - facing)
        turning += 0.3 * (wish - turning) + rng.normal(0, 0.025, animals)
        speeds = 0.93 * speeds + (rng.random(animals) < 0.09) * rng.uniform(1, 3, animals)
        facing = wrapped(facing + turning)
        places = places + speeds[:, None] * unit_vectors(facing)
    return centres, headings


def film(
    centres: Floats,
    headings: Floats,
    side: int,
    sizes: Sequence[float] = (),
    bright: bool = False,
    seed: int = 0,
) -> Iterator[Frame]:
    """`sizes` scales each fish. Without it they all look the same."""
    rng = np.random.default_rng(seed)
    floor = 175 + 25 * cv2.resize(rng.random((5, 5), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    noise = rng.normal(0, 1.5, (2 * side, side)).astype(np.float32)
    outline = LENGTH * np.column_stack([np.r_[_ALONG, _ALONG[::-1]], np.r_[_HALF_WIDTH, -_HALF_WIDTH[::-1]]])
    scales = np.array(sizes or [1.0] * headings.shape[1])[:, None, None]
    for places, facing in zip(centres, headings, strict=True):
        ink = np.zeros((side, side), np.uint8)
        for body in places[:, None] + rotated(outline * scales, facing[:, None]):
            if np.isfinite(body).all():
                cv2.fillPoly(ink, [(body * 2**_SUBPIXELS).astype(np.int32)], (160,), cv2.LINE_AA, _SUBPIXELS)
        top = rng.integers(side)
        picture = (floor * (1 - ink / np.float32(255)) + noise[top : top + side]).astype(np.uint8)
        yield 255 - picture if bright else picture
