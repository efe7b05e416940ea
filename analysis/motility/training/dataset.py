"""Labelled pictures for the detector, and the ways that training varies them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.io.video.frames import Frame
from analysis.motility.detection import imaging
from analysis.motility.detection.imaging import Contrast, ImagingProfile
from analysis.motility.synthetic.scenes import random_scene

_SNAP_PX = 7


@dataclass(frozen=True)
class Example:
    picture: NDArray[np.int8]  # contrast, in units of `step`
    step: float
    heads: NDArray[np.float64]
    scale: float = 1.0

    @classmethod
    def of(cls, flat: Contrast, contrast: float, heads: NDArray[Any], scale: float = 1.0) -> "Example":
        grey_step = max(float(np.abs(flat).max()) / 127, 1.0)
        return cls(np.round(flat / grey_step).astype(np.int8), grey_step / contrast, heads, scale)

    def contrast(self) -> Contrast:
        return self.picture * np.float32(self.step)

    def view(
        self, rng: np.random.Generator, centre: NDArray[Any], size: int, zoom: float
    ) -> tuple[Contrast, NDArray[np.float64]]:
        """A square around `centre`, turned, mirrored and zoomed, and where the heads are in it."""
        angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else np.pi * rng.integers(2)
        cos, sin, mirror = zoom * np.cos(angle), zoom * np.sin(angle), 1 - 2 * rng.integers(2)
        turn = np.array([[cos * mirror, -sin * mirror], [sin, cos]])
        shift = (size - 1) / 2 - turn @ centre
        reach = 0.72 * size / zoom + 2
        left, top = max(int(centre[0] - reach), 0), max(int(centre[1] - reach), 0)
        near = self.picture[top : int(centre[1] + reach), left : int(centre[0] + reach)] * np.float32(
            self.step
        )
        if zoom < 0.7:
            near = np.asarray(cv2.GaussianBlur(near, (0, 0), 0.4 / zoom), np.float32)
        seen = cv2.warpAffine(near, np.column_stack([turn, shift + turn @ (left, top)]), (size, size))
        return np.asarray(seen, np.float32), self.heads @ turn.T + shift


def degrade(picture: Contrast, rng: np.random.Generator) -> Contrast:
    """Vary focus, exposure, saturation and noise."""
    draws = rng.random(5)
    if draws[0] < 0.2:
        picture = np.asarray(cv2.GaussianBlur(picture, (7, 7), rng.uniform(0.5, 1.4)), np.float32)
    if draws[1] < 0.3:
        picture = np.where(picture < 0, picture * np.float32(rng.uniform(0.4, 1.6)), picture)
    if draws[2] < 0.2:
        picture = np.minimum(picture, np.float32(rng.uniform(0.6, 1.2)))
    if draws[3] < 0.2:
        picture = picture + rng.standard_normal(picture.shape, np.float32) * np.float32(rng.uniform(0, 0.07))
    return picture * np.float32(rng.lognormal(0, 0.25)) + np.float32(rng.normal(0, 0.02))


def synthetic_examples(count: int, seed: int) -> list[Example]:
    rng = np.random.default_rng(seed)
    examples = []
    for _ in range(count):
        frame, heads, scale = random_scene(rng)
        flat = imaging.flatten(frame, imaging.background(imaging.halve(frame)))
        contrast = np.median(imaging.head_contrast(imaging.halve(flat), heads)) if len(heads) else 80.0
        examples.append(Example.of(flat, max(float(contrast), imaging.MIN_CONTRAST), heads, scale))
    return examples


def labelled_examples(
    frames: Sequence[Frame], heads: Sequence[NDArray[Any]], head_px: float
) -> list[Example]:
    """Examples from frames of one video, and the (x, y) of every head in each."""
    profile = ImagingProfile(head_px=head_px)
    points = [imaging.to_working(places, profile) for places in heads]
    flats = []
    for frame in frames:
        working = imaging.working_frame(frame, profile)
        flats.append(imaging.flatten(working, imaging.background(imaging.halve(working))))
    centres = np.concatenate([imaging.patches(f, p, 6) for f, p in zip(flats, points, strict=True)])
    for flat in flats:
        flat *= np.sign(centres.mean())
    points = [_snapped(flat, places) for flat, places in zip(flats, points, strict=True)]
    peaks = [imaging.head_contrast(imaging.halve(f), p) for f, p in zip(flats, points, strict=True)]
    contrast = max(float(np.median(np.concatenate(peaks))), imaging.MIN_CONTRAST)
    return [Example.of(flat, contrast, places) for flat, places in zip(flats, points, strict=True)]


def _snapped(flat: Contrast, points: NDArray[Any]) -> NDArray[np.float64]:
    """Boxes are often drawn loosely, so move each centre to the bright spot nearby."""
    size = 2 * _SNAP_PX + 2
    offsets = np.arange(size) - size // 2
    nearness = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * 6.0**2))
    around = imaging.patches(cv2.GaussianBlur(flat, (0, 0), 2), points, size) * nearness
    rows, columns = np.divmod(around.reshape(len(points), size * size).argmax(axis=1), size)
    return np.asarray(np.ceil(points) + np.column_stack([offsets[columns], offsets[rows]]), np.float64)
