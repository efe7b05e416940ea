"""Labelled images become endless training crops, varied in place, scale, stain and sharpness."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.histology.features.stains import STAIN_COLOURS
from analysis.histology.model import UM_PER_PX

CROP_PX = 128
NO_OUTLINE, UNMARKED = 1, 2
Crop = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Example:
    """`instances` holds 0, or 1 + the index into `types`; a type of -1 is unknown."""

    rgb: NDArray[np.uint8]
    instances: NDArray[np.int32]
    types: NDArray[np.int64]
    um_per_px: float
    outlined: bool = True  # otherwise only points were given, and the outlines are a model's
    doubt: NDArray[np.uint8] | None = None  # NO_OUTLINE or UNMARKED where the truth is not known

    @cached_property
    def moments(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Each id's area, centre (x, y) and covariance, in pixels; row 0 is unused."""
        y, x = np.nonzero(self.instances)
        ids, size = self.instances[y, x], len(self.types) + 1
        area = np.maximum(np.bincount(ids, minlength=size), 1)
        mx, my, xx, xy, yy = (np.bincount(ids, v, size) / area for v in (x, y, x * x, x * y, y * y))
        covariance = np.stack([xx - mx * mx, xy - mx * my, xy - mx * my, yy - my * my], 1)
        return area, np.stack([mx, my], 1), covariance.reshape(-1, 2, 2)


def draw_batch(examples: Sequence[Example], size: int, rng: np.random.Generator) -> Crop:
    probabilities = np.sqrt([len(example.types) + 20.0 for example in examples])
    # Outlines teach more than points, so they fill half of a batch however few they are.
    outlined = np.array([example.outlined for example in examples])
    for kind in np.unique(outlined):
        probabilities[outlined == kind] /= probabilities[outlined == kind].sum()
    crops = [
        draw_crop(examples[i], rng)
        for i in rng.choice(len(examples), size, p=probabilities / probabilities.sum())
    ]
    return {name: np.stack([crop[name] for crop in crops]) for name in crops[0]}


def draw_crop(example: Example, rng: np.random.Generator) -> Crop:
    placement = _placement(example, rng)
    size = (CROP_PX, CROP_PX)
    # Sampling twice as finely and then averaging matches how slides are read.
    fine = np.column_stack([2 * placement[:, :2], 2 * placement[:, 2] + 0.5])
    rgb = cv2.warpAffine(example.rgb, fine, (2 * CROP_PX, 2 * CROP_PX), borderValue=(255, 255, 255))
    ids = cv2.warpAffine(example.instances.astype(np.float32), placement, size, flags=cv2.INTER_NEAREST)
    doubt: NDArray[Any] = np.zeros(size, np.uint8)
    if example.doubt is not None:
        doubt = cv2.warpAffine(example.doubt, placement, size, flags=cv2.INTER_NEAREST)
    return _targets(example, ids.astype(np.intp), placement) | {
        "rgb": _rescanned(_restained(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), rng), rng),
        "outline_weight": (doubt == 0) * np.float32(1.0 if example.outlined else 0.5),
        "centre_weight": (doubt != UNMARKED).astype(np.float32),
    }


def _placement(example: Example, rng: np.random.Generator) -> NDArray[Any]:
    """A random affine map from the image to the crop."""
    scale = example.um_per_px / UM_PER_PX * np.exp(rng.uniform(-0.22, 0.25))
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.7 else rng.integers(4) * np.pi / 2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = np.exp(rng.uniform(-0.1, 0.1))
    linear = scale * np.diag([stretch * rng.choice([-1, 1]), 1 / stretch]) @ turn
    extent = np.array(example.instances.shape[::-1])
    centre = rng.uniform(0, extent)
    if len(example.types) and rng.random() < 0.5:
        centre = example.moments[1][rng.integers(len(example.types)) + 1] + rng.normal(0, 24 / scale, 2)
    margin = np.minimum(0.36 * CROP_PX / scale, extent / 2)
    centre = np.clip(centre, margin, extent - margin)
    return np.column_stack([linear, CROP_PX / 2 - linear @ centre])


def _targets(example: Example, ids: NDArray[np.intp], placement: NDArray[Any]) -> Crop:
    area, centres, covariance = example.moments
    linear = placement[:, :2]
    y, x = np.nonzero(ids)
    present, which = np.unique(ids[y, x], return_inverse=True)
    to_centre = (centres[present] @ linear.T + placement[:, 2])[which] - np.column_stack([x, y])
    # The bump at each centre follows the nucleus's shape: a spindle's centre is vague along its length.
    precision = np.linalg.inv(0.45 * linear @ covariance[present] @ linear.T + 0.8 * np.eye(2))[which]
    centre, share = np.zeros((2, *ids.shape), np.float32)
    offset = np.zeros((2, *ids.shape), np.float32)
    centre[y, x] = np.exp(-0.5 * np.einsum("ni,nij,nj->n", to_centre, precision, to_centre))
    offset[:, y, x] = to_centre.T
    share[y, x] = (80 / (area[present] * abs(np.linalg.det(linear)) + 20))[which] ** 0.7
    return {
        "inside": (ids > 0).astype(np.float32),
        "centre": centre,
        "offset": offset,
        "share": share,  # so that small nuclei count nearly as much as large ones
        "type": np.concatenate([[-1], example.types])[ids],
    }


def _restained(rgb: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Change the amount and the colour of each stain, as laboratories and scanners do."""
    strength = rng.choice([0.3, 0.7, 1.0, 1.2])
    density = -np.log((rgb.astype(np.float32) + 1) / 256)
    colours = np.abs(STAIN_COLOURS + strength * rng.normal(0, 0.09, (3, 3)) * [[1], [1], [0]])
    colours *= np.sign(STAIN_COLOURS)
    amounts = np.exp(strength * (rng.uniform(-0.4, 0.45, 3) + rng.uniform(-0.2, 0.3)))
    mixing = np.linalg.inv(STAIN_COLOURS) @ np.diag(amounts) @ colours
    density = np.maximum(density @ mixing.astype(np.float32), 0)
    density = 0.6 * (density / 0.6) ** np.float32(np.exp(strength * rng.uniform(-0.2, 0.3)))
    image = 255 * np.exp(-density) * (1 + strength * (rng.uniform(-0.1, 0.04) + rng.normal(0, 0.015, 3)))
    grey = image.mean(2, keepdims=True)
    return np.asarray(grey + (image - grey) * np.exp(strength * rng.uniform(-0.4, 0.3)), np.float32)


def _rescanned(image: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Blur or sharpen, add noise and compress."""
    focus = rng.random()
    if focus < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.1))
    elif focus < 0.6:
        image = image + rng.uniform(0.2, 1.5) * (image - cv2.GaussianBlur(image, (0, 0), rng.uniform(0.7, 2)))
    if rng.random() < 0.3:
        image = image + rng.uniform(1, 6) * rng.standard_normal(image.shape, np.float32)
    image = np.asarray(np.clip(image, 0, 255), np.uint8)
    if rng.random() < 0.3:
        _, packed = cv2.imencode(
            ".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
        )
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB))
    return image
