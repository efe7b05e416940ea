"""The gland and its zones, from T2."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from analysis.io.mri.volume import Array, Volume
from analysis.prostate.segmentation.anatomy import PERIPHERAL, TRANSITION, Anatomy

PIXEL_MM = 1.25
STRIDE = 8
CONTEXT_MM = (-7.0, -3.5, 0.0, 3.5, 7.0)  # the slices that the network sees with each one
SCALING_FIELD_MM = 80
SLICES_PER_BATCH = 8
MARGIN_MM = 15  # about the first pass's gland, for the second
SURE = 0.87  # sound outlines of real glands have a certainty over 0.9
OUTLINE_LEVEL = 0.4  # in men unlike those it learned from, the network draws too small at 0.5


@dataclass(frozen=True)
class Gland(Anatomy):
    """Its zones are on the upright T2's grid."""

    certainty: float  # the mean probability of "gland" inside it

    @property
    def is_sure(self) -> bool:
        return self.certainty >= SURE

    @cached_property
    def edge_section(self) -> float:
        """The most of it that a face of the image shows, as a fraction of its widest such section."""
        sections = [
            np.bincount(self.voxels[:, axis], minlength=n) for axis, n in enumerate(self.zones.data.shape)
        ]
        return float(max(max(areas[0], areas[-1]) / areas.max() for areas in sections))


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
    """`t2` is upright. One pass finds the gland, and a second over its mirror image refines it."""
    coarse = t2.at_pixel_size(PIXEL_MM)
    scaled = coarse.holding(standardise(coarse.data))
    logits = _logits(scaled, network)
    zones = np.zeros(t2.data.shape, np.uint8)
    _, _, kept = _largest_piece(logits, coarse.spacing[0])
    if not kept.any():
        return Gland(t2.holding(zones), 0.0)
    reach, places = np.ceil(MARGIN_MM / coarse.spacing).astype(int), np.argwhere(kept)
    box = tuple(map(slice, (places.min(axis=0) - reach).clip(0), places.max(axis=0) + reach + 1))
    part, near = scaled.part(box), logits[box[0], :, box[1], box[2]]
    near[:] = (near + _logits(part.holding(part.data[..., ::-1]), network)[..., ::-1]) / 2
    probabilities, inside, kept = _largest_piece(logits, coarse.spacing[0])
    size = zones.shape[:0:-1]
    for index in np.flatnonzero(kept.any(axis=(1, 2))):
        whole = np.maximum(inside[index], 0.6 * ndimage.binary_fill_holes(kept[index])).astype(np.float32)
        peripheral = cv2.resize(probabilities[index, PERIPHERAL] - probabilities[index, TRANSITION], size) > 0
        zones[index] = (cv2.resize(whole, size) > OUTLINE_LEVEL) * np.where(
            peripheral, PERIPHERAL, TRANSITION
        )
    sure = inside[inside > 0.5]
    return Gland(t2.holding(zones), float(sure.mean()) if len(sure) else 0.0)


def _logits(image: Volume, network: Callable[[Array], list[Array]]) -> Array:
    """(slice, class, row, column)"""
    count, rows, columns = image.data.shape
    padded = np.pad(image.data, [(0, 0), (0, -rows % STRIDE), (0, -columns % STRIDE)])
    batches = np.split(np.arange(count), range(SLICES_PER_BATCH, count, SLICES_PER_BATCH))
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
