"""The gland and its zones, from T2."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from analysis.core.arrays import Array
from analysis.io.mri.volume import Volume
from analysis.prostate.segmentation.anatomy import PERIPHERAL, TRANSITION, Anatomy

PIXEL_MM = 1.25
STRIDE = 8
CONTEXT_MM = (-7.0, -3.5, 0.0, 3.5, 7.0)  # the slices that the network sees with each one
SCALING_FIELD_MM = 80
SLICES_PER_BATCH = 4
SMALL_FIELD_MM = 100  # in which the gland need not be located first
LOCATING_STEP_MM, MARGIN_MM = 13, 22  # between the slices that locate it; and about what they show
CORE_DEPTH_MM = 2
SURE = 0.87  # sound outlines of real glands have a certainty over 0.9
# These two were set on 24 men whom the segmenter never saw.
OUTLINE_LEVEL = 0.35  # at which the volume has no bias
ERROR_PER_DOUBT = 2.5  # the log of the volume is within this, times 1 less the certainty, in 95% of men


@dataclass(frozen=True)
class Gland(Anatomy):
    """Its zones are on the upright T2's grid."""

    certainty: float  # the mean probability of "gland" inside it

    @property
    def is_sure(self) -> bool:
        return self.certainty >= SURE

    @cached_property
    def core_positions(self) -> Array:
        """LPS mm (n, 3) clear of the capsule and the fat, which any outline takes in here and there."""
        kernel = np.ones(2 * (CORE_DEPTH_MM / self.zones.spacing[1:]).round().astype(int) + 1, np.uint8)
        core = np.stack([cv2.erode(plane, kernel)[::2, ::2] for plane in self.zones.data])
        return self.zones.position(np.argwhere(core) * (1, 2, 2))

    def cut_off(self, field: tuple[slice, ...]) -> float:
        """The fraction that lies outside the field, were it an ellipsoid with these sections at the faces."""
        sections = (
            np.bincount(self.voxels[:, axis], minlength=n)[field[axis]]
            for axis, n in enumerate(self.zones.data.shape)
        )
        shares = np.concatenate([areas[[0, -1]] / max(1, areas.max()) for areas in sections])
        heights = 1 - np.sqrt(1 - shares)
        return float((heights**2 * (3 - heights) / 4).sum())

    def ml_interval(self, cut_off: float) -> tuple[float, float] | None:
        """The volume's 95% interval. A mask that the user gave has none."""
        factor = math.exp(ERROR_PER_DOUBT * (1 - self.certainty))
        return (self.ml / factor, self.ml * factor / (1 - min(cut_off, 0.5))) if self.certainty < 1 else None


def imaged_field(t2: Volume) -> tuple[slice, ...]:
    """The T2 without the blank border and slices that resampling leaves."""
    slices = _box_about(np.ptp(t2.data, axis=(1, 2)) > 0, 0)
    return *slices, *_box_about(np.ptp(t2.data[slices], axis=0) > 0, 0)


def standardise(slices: Array) -> Array:
    """Scale each slice by its own middle, which a cropped image and a whole one share."""
    reach = round(SCALING_FIELD_MM / PIXEL_MM / 2)
    rows, columns = (slice(max(0, n // 2 - reach), n // 2 + reach) for n in slices.shape[-2:])
    middle = slices[..., rows, columns]
    mean, spread = middle.mean(axis=(-2, -1), keepdims=True), middle.std(axis=(-2, -1), keepdims=True)
    return np.asarray(np.clip((slices - mean) / (spread + 1e-6 * np.abs(mean) + 1e-12), -4, 5), np.float32)


def context_of(index: Array, volume: Volume, stretch: float = 1) -> Array:
    offsets = np.round(stretch * np.array(CONTEXT_MM) / volume.spacing[0]).astype(int)
    return np.asarray(np.clip(index[..., None] + offsets, 0, len(volume.data) - 1))


def segment(t2: Volume, network: Callable[[Array], list[Array]]) -> Gland:
    """`t2` is upright. A few slices locate the gland; it and its mirror image are then outlined."""
    zones = np.zeros(t2.data.shape, np.uint8)
    field = imaged_field(t2)[1:]  # a border would upset the scaling
    coarse = t2.part((slice(None), *field)).at_pixel_size(PIXEL_MM)
    scaled = coarse.holding(standardise(coarse.data))
    box = (slice(None), *_located(scaled, network))
    near, every = scaled.part(box), np.arange(len(zones))
    logits = _logits(near, every, network)
    _, _, kept = _largest_piece(logits, coarse.spacing[0])
    shown = every[_box_about(kept, 1)[0]]
    mirrored = _logits(near.holding(near.data[..., ::-1]), shown, network)[..., ::-1]
    logits[shown] = (logits[shown] + mirrored) / 2
    probabilities, inside, kept = _largest_piece(logits, coarse.spacing[0])
    size, planes = zones[0][field].shape[::-1], np.zeros((*coarse.data.shape[1:], 2), np.float32)
    leaning = probabilities[:, PERIPHERAL] - probabilities[:, TRANSITION]
    for index in np.flatnonzero(kept.any(axis=(1, 2))):
        whole = np.maximum(inside[index], 0.6 * ndimage.binary_fill_holes(kept[index]))
        planes[box[1:]] = np.dstack([whole, leaning[index]])
        gland, peripheral = cv2.split(cv2.resize(planes, size))
        zone = np.where(peripheral > 0, np.uint8(PERIPHERAL), np.uint8(TRANSITION))
        zones[index][field] = (gland > OUTLINE_LEVEL) * zone
    sure = inside[inside > 0.5]
    return Gland(t2.holding(zones), float(sure.mean()) if len(sure) else 0.0)


def _box_about(mask: Array, reach: int) -> tuple[slice, ...]:
    """So many voxels about a mask's bounds; the whole volume where it is empty."""
    if not mask.any():
        return tuple(slice(0, size) for size in mask.shape)
    (bounds,) = ndimage.find_objects(mask.view(np.uint8))
    return tuple(slice(max(0, side.start - reach), side.stop + reach) for side in bounds)


def _located(image: Volume, network: Callable[[Array], list[Array]]) -> tuple[slice, ...]:
    """The rows and columns about the gland, which fills a small part of most fields."""
    if max(image.data.shape[1:]) * PIXEL_MM <= SMALL_FIELD_MM:
        return slice(None), slice(None)
    step = int(np.clip(LOCATING_STEP_MM // image.spacing[0], 1, len(image.data)))
    sampled = np.arange(len(image.data))[step // 2 :: step]
    _, _, kept = _largest_piece(_logits(image, sampled, network), step * image.spacing[0])
    return _box_about(kept, round(MARGIN_MM / PIXEL_MM))[1:]


def _logits(image: Volume, slices: Array, network: Callable[[Array], list[Array]]) -> Array:
    """(slice, class, row, column)"""
    _, rows, columns = image.data.shape
    padded = np.pad(image.data, [(0, 0), (0, -rows % STRIDE), (0, -columns % STRIDE)])
    batches = np.split(slices, range(SLICES_PER_BATCH, len(slices), SLICES_PER_BATCH))
    parts = [network(np.ascontiguousarray(padded[context_of(batch, image)]))[0] for batch in batches]
    return np.concatenate(parts)[..., :rows, :columns]


def _largest_piece(logits: Array, slice_mm: float) -> tuple[Array, Array, Array]:
    """Each class's probability, the gland's without any other piece, and the piece itself."""
    probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    inside = ndimage.gaussian_filter(1 - probabilities[:, 0], (1.5 / slice_mm, 0.6, 0.6), mode="nearest")
    pieces, _ = ndimage.label(inside > OUTLINE_LEVEL)
    kept = pieces == np.bincount(pieces.ravel(), inside.ravel() ** 4, 2)[1:].argmax() + 1
    inside[(pieces > 0) & ~kept] = 0
    return probabilities, inside, kept


def dice_scores(found: Array, drawn: Array) -> dict[str, float]:
    pairs = {"Gland": (found > 0, drawn > 0), "Peripheral zone": (found == PERIPHERAL, drawn == PERIPHERAL)}
    return {part: float(2 * (a & b).sum() / max(1, a.sum() + b.sum())) for part, (a, b) in pairs.items()}
