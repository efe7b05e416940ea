"""The gland and its zones, from T2."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from analysis.io.volume import Array, Volume

PERIPHERAL, TRANSITION = 1, 2
PIXEL_MM = 1.25
STRIDE = 8
CONTEXT_MM = (-7.0, -3.5, 0.0, 3.5, 7.0)  # the slices that the network sees with each one
SCALING_FIELD_MM = 80
SLICES_PER_BATCH = 8


@dataclass(frozen=True)
class Gland:
    zones: Volume  # on the T2's grid
    certainty: float  # the mean probability of "gland" inside it

    @property
    def ml(self) -> float:
        return np.count_nonzero(self.zones.data) * self.zones.voxel_ml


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
    """`t2` is upright. Averages the image and its mirror image, and keeps one connected gland."""
    coarse = t2.at_pixel_size(PIXEL_MM)
    count, rows, columns = coarse.data.shape
    padded = np.pad(standardise(coarse.data), [(0, 0), (0, -rows % STRIDE), (0, -columns % STRIDE)])
    parts = []
    for start in range(0, count, SLICES_PER_BATCH):
        batch = padded[context_of(np.arange(start, min(count, start + SLICES_PER_BATCH)), coarse)]
        parts.append(network(batch)[0] + network(np.ascontiguousarray(batch[..., ::-1]))[0][..., ::-1])
    logits = np.concatenate(parts)[..., :rows, :columns] / 2
    shares = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    inside = ndimage.gaussian_filter(1 - shares[:, 0], (1.5 / coarse.spacing[0], 0.6, 0.6), mode="nearest")
    pieces, found = ndimage.label(inside > 0.5)
    zones = np.zeros(t2.data.shape, np.uint8)
    if not found:
        return Gland(t2.holding(zones), 0.0)
    kept = pieces == np.bincount(pieces.ravel(), inside.ravel() ** 4)[1:].argmax() + 1
    inside[(pieces > 0) & ~kept] = 0
    size = zones.shape[:0:-1]
    for index in np.flatnonzero(kept.any(axis=(1, 2))):
        whole = np.maximum(inside[index], 0.6 * ndimage.binary_fill_holes(kept[index])).astype(np.float32)
        peripheral = cv2.resize(shares[index, PERIPHERAL] - shares[index, TRANSITION], size) > 0
        zones[index] = (cv2.resize(whole, size) > 0.5) * np.where(peripheral, PERIPHERAL, TRANSITION)
    return Gland(t2.holding(zones), float(inside[kept].mean()))


def dice_scores(found: Array, drawn: Array) -> dict[str, float]:
    pairs = {"Gland": (found > 0, drawn > 0), "Peripheral zone": (found == PERIPHERAL, drawn == PERIPHERAL)}
    return {part: float(2 * (a & b).sum() / max(1, a.sum() + b.sum())) for part, (a, b) in pairs.items()}
