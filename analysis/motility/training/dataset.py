"""Labelled pictures for the two networks, at the working size and with bright heads."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import Array, Floats
from analysis.io.video.frames import Frame
from analysis.motility.detection import imaging
from analysis.motility.detection.imaging import Contrast, ImagingProfile
from analysis.motility.synthetic.scenes import as_jpeg, random_scene

OFF_A_HEAD_PX = 9.0
_SNAP_PX = 7
_FAINTEST_SPOT = 0.08  # of a head's contrast
_USUAL_CONTRAST = 80.0  # grey levels, for a picture without a head
_COMPRESSED_SHARE, _JPEG_QUALITIES = 0.3, (15, 70)


@dataclass(frozen=True)
class Example:
    picture: NDArray[np.int8]  # contrast, in units of `step`
    step: float
    heads: Floats  # (x, y)
    spots: Floats  # (x, y, contrast) of all else that is bright or dark
    scale: float = 1.0  # of its heads, against the working size

    @classmethod
    def of(cls, flat: Contrast, contrast: float, heads: Array, scale: float = 1.0) -> "Example":
        grey_step = max(float(np.abs(flat).max()) / 127, 1.0)
        picture = np.round(flat / grey_step).astype(np.int8)
        return cls(picture, grey_step / contrast, heads, _spots(flat / contrast, heads), scale)


def _spots(contrast: Array, heads: Array) -> Floats:
    smooth, square = cv2.GaussianBlur(contrast, (0, 0), 1.5), np.ones((7, 7), np.uint8)
    bright = (smooth >= cv2.dilate(smooth, square)) & (smooth > _FAINTEST_SPOT)
    dark = (smooth <= cv2.erode(smooth, square)) & (smooth < -_FAINTEST_SPOT)
    rows, columns = np.nonzero(bright | dark)
    spots = np.column_stack([columns, rows, smooth[rows, columns]]).astype(np.float64)
    apart = np.linalg.norm(spots[:, None, :2] - heads, axis=2).min(axis=1, initial=np.inf)
    return np.asarray(spots[(apart > OFF_A_HEAD_PX) | (spots[:, 2] < 0)])


def synthetic_examples(count: int, seed: int) -> list[Example]:
    rng = np.random.default_rng(seed)
    examples = []
    for _ in range(count):
        frame, heads, scale = random_scene(rng)
        flat = imaging.flatten(frame, imaging.background(imaging.halve(frame)))
        peaks = imaging.head_contrast(imaging.halve(flat), heads)
        contrast = float(np.quantile(peaks, 0.7)) if len(heads) else _USUAL_CONTRAST
        examples.append(Example.of(flat, max(contrast, 3 * imaging.MIN_CONTRAST), heads, scale))
    return examples


def labelled_examples(frames: Sequence[Frame], heads: Sequence[Array], head_px: float) -> list[Example]:
    """Examples from frames of one video, and the (x, y) of every head in each."""
    profile = ImagingProfile(head_px=head_px)
    points = [imaging.to_working(places, profile) for places in heads]
    flats, rng = [], np.random.default_rng(0)
    for frame in frames:
        working = imaging.working_frame(frame, profile)
        if rng.random() < _COMPRESSED_SHARE:
            working = as_jpeg(working, int(rng.integers(*_JPEG_QUALITIES)))
        flats.append(imaging.flatten(working, imaging.background(imaging.halve(working))))
    centres = np.concatenate([imaging.patches(f, p, 6) for f, p in zip(flats, points, strict=True)])
    for flat in flats:
        flat *= np.sign(centres.mean())
    points = [_snapped(flat, places) for flat, places in zip(flats, points, strict=True)]
    peaks = [imaging.head_contrast(imaging.halve(f), p) for f, p in zip(flats, points, strict=True)]
    contrast = max(float(np.median(np.concatenate(peaks))), imaging.MIN_CONTRAST)
    return [Example.of(flat, contrast, places) for flat, places in zip(flats, points, strict=True)]


def _snapped(flat: Contrast, points: Array) -> Floats:
    """Boxes are often drawn loosely, so move each centre to the bright spot nearby."""
    size = 2 * _SNAP_PX + 2
    offsets = np.arange(size) - size // 2
    nearness = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * 6.0**2))
    around = imaging.patches(cv2.GaussianBlur(flat, (0, 0), 2), points, size) * nearness
    rows, columns = np.divmod(around.reshape(len(points), size * size).argmax(axis=1), size)
    return np.asarray(np.ceil(points) + np.column_stack([offsets[columns], offsets[rows]]), np.float64)
