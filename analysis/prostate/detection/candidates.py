"""Places in the gland where diffusion is restricted and T2 is dark, and how far each reaches."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from analysis.io.mri.volume import Array, Volume
from analysis.prostate.segmentation.scan import Scan

PIXEL_MM = 1.0
MARGIN_MM, OVERHANG_MM = 12, 3
MAX_CANDIDATES = 6
MIN_DISTANCE_MM = 10
MAX_RADIUS_MM = 15
MIN_CONSPICUITY = 1.0
OUTLINE_FLOOR = 2.5
MIN_FRACTION_OF_BEST = 0.4
MIN_SPREAD = {"t2": 0.15, "adc": 0.15, "dwi": 0.15}  # so that noise in an even gland is no lesion


@dataclass(frozen=True)
class Search:
    conspicuity: Volume  # about the gland; in the gland's standard deviations, summed over sequences
    allowed: Array
    adc: Array

    def peaks(self) -> Array:
        """Positions, the most conspicuous first. A peak within another's outline is part of it."""
        values = np.where(self.allowed, self.conspicuity.data, -np.inf)
        least = max(MIN_CONSPICUITY, MIN_FRACTION_OF_BEST * values.max())
        indices = np.argwhere((values == ndimage.maximum_filter(values, 3)) & (values >= least))
        kept: list[Array] = []
        taken = np.zeros(values.shape, bool)
        for index in indices[np.argsort(-values[tuple(indices.T)], kind="stable")]:
            position = self.conspicuity.position(index)
            if not taken[tuple(index)] and all(np.linalg.norm(position - k) > MIN_DISTANCE_MM for k in kept):
                kept.append(position)
                taken |= self._about(position, lambda peak: peak / 2)
            if len(kept) == MAX_CANDIDATES:
                break
        return np.array(kept).reshape(-1, 3)

    def outline(self, position: Array) -> Array:
        """At half the peak, or higher about a faint one, which would spread through sound tissue."""
        return self._about(position, lambda peak: max(peak / 2, min(0.75 * peak, OUTLINE_FLOOR)))

    def _about(self, position: Array, level: Callable[[float], float]) -> Array:
        """The voxels over a level that join a position; none where nothing stands out."""
        grid = self.conspicuity
        index = tuple(grid.index(position).round().astype(int))
        if not all(0 <= i < n for i, n in zip(index, grid.data.shape, strict=True)) or grid.data[index] < 0.5:
            return np.zeros(grid.data.shape, bool)
        axes = np.ogrid[tuple(slice(-i, n - i) for i, n in zip(index, grid.data.shape, strict=True))]
        squares = sum((axis * mm) ** 2 for axis, mm in zip(axes, grid.spacing, strict=True))
        inside = self.allowed | (squares <= 5**2)
        pieces, _ = ndimage.label(
            (grid.data > level(grid.data[index])) & inside & (squares <= MAX_RADIUS_MM**2)
        )
        return np.asarray(pieces == pieces[index])


def search(scan: Scan) -> Search:
    reach = np.ceil(MARGIN_MM / scan.t2.spacing).astype(int)
    low, high = (scan.voxels.min(axis=0) - reach).clip(0), scan.voxels.max(axis=0) + reach + 1
    t2 = scan.t2.part(tuple(map(slice, low, high))).at_pixel_size(PIXEL_MM)
    gland = scan.gland.zones.onto(t2, nearest=True).data > 0
    adc, dwi = (scan.sequences[role].onto(t2, outside=1).data for role in ("adc", "dwi"))

    def z_scores(role: str, values: Array) -> Array:
        values = ndimage.gaussian_filter(values, 1.5 / t2.spacing, mode="nearest")
        first, median, third = np.percentile(values[gland], [25, 50, 75])
        return np.asarray((values - median) / max((third - first) / 1.35, MIN_SPREAD[role]))

    dark = z_scores("t2", -np.log(t2.data.clip(0.4)))
    restricted, bright = z_scores("adc", -adc.clip(0.5)), z_scores("dwi", np.log(dwi.clip(0.3)))
    # Fat and fibrous tissue have a low ADC too, but no DWI signal, so the weaker sign counts most.
    conspicuity = np.minimum(restricted, bright) + (restricted + bright) / 2 + 0.3 * dark
    # Diffusion images are distorted by a few mm, and cancers grow through the capsule.
    allowed = ndimage.binary_dilation(gland, np.ones((1, 3, 3)), iterations=round(OVERHANG_MM / PIXEL_MM))
    return Search(t2.holding(conspicuity), allowed, 1000 * adc)
