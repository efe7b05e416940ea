"""Places in the gland and its size, in the terms of PI-RADS 2.1. The web server imports it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analysis.core.arrays import Array
from analysis.io.mri.volume import Volume

PERIPHERAL, TRANSITION = 1, 2
OUTSIDE = "outside"
# PI-RADS draws its sectors and gives no measures, so these follow its drawing.
OUTSIDE_MM, MIDLINE_MM = 8, 2
STROMA_DEPTH, STROMA_HALF_WIDTH_MM = 0.3, 12  # depths are fractions of the gland's, from the front
CENTRAL_ZONE_DEPTH, MEDIAL_WIDTH = 0.7, 0.45  # the width is a fraction of the gland's half
ZONE_REACH_MM, PERIPHERAL_FRACTION = 2.5, 0.4  # of the gland's voxels that near
MIDSAGITTAL_MM = 5
SAME_LESION_MM = 5  # positions this near are of one lesion
POINT_RADIUS_MM = 2.5  # of the ball that marks a lesion without an outline


class Place(NamedTuple):
    side: str
    zone: str
    level: str
    sector: str | None


class Diameters(NamedTuple):
    """In mm."""

    transverse: float
    anteroposterior: float
    longitudinal: float


@dataclass(frozen=True)
class Anatomy:
    zones: Volume  # upright

    @cached_property
    def ml(self) -> float:
        return np.count_nonzero(self.zones.data) * self.zones.voxel_ml

    @property
    def peripheral_ml(self) -> float:
        return np.count_nonzero(self.zones.data == PERIPHERAL) * self.zones.voxel_ml

    @cached_property
    def voxels(self) -> Array:
        """The gland's indices, (n, 3)."""
        return np.array(np.unravel_index(np.flatnonzero(self.zones.data > 0), self.zones.data.shape)).T

    @cached_property
    def middle(self) -> Array:
        """Its centroid, as an index."""
        return np.asarray(self.voxels.mean(axis=0))

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """Its first and last index along each axis."""
        return self.voxels.min(axis=0), self.voxels.max(axis=0)

    @property
    def diameters(self) -> Diameters:
        """The greatest width on axial slices, and the other two on the midsagittal slab.

        Width and depth must be reached by two slices, so that a spur on one does not count.
        """
        from_midline = np.abs(self.voxels[:, 2] - self.middle[2]) * self.zones.spacing[2]
        slab = self.voxels[from_midline <= from_midline.min() + MIDSAGITTAL_MM]
        steps = np.ptp(slab[:, 0]), _span_of_two_slices(slab, 1), _span_of_two_slices(self.voxels, 2)
        return Diameters(*((np.array(steps) + 1) * self.zones.spacing)[::-1])

    def fractions(self, position: ArrayLike) -> Array:
        """From 0 to 1 through the gland: apex to base, front to back, and right to left."""
        low, high = self.bounds
        return np.asarray((self.zones.index(position) - low + 0.5) / (high - low + 1))

    def is_stroma(self, position: ArrayLike) -> bool:
        """Whether it lies where the anterior fibromuscular stroma does."""
        return bool(
            self.fractions(position)[1] < STROMA_DEPTH
            and abs(self._leftwards(position)) < STROMA_HALF_WIDTH_MM
        )

    def _leftwards(self, position: ArrayLike) -> float:
        """In mm from the midline."""
        return float((self.zones.index(position)[2] - self.middle[2]) * self.zones.spacing[2])

    def place(self, position: ArrayLike, zone: str | None = None) -> Place:
        """Of LPS mm, by the nearest part of the gland. A `zone` that a reader gave stands."""
        index, (height, depth, width) = self.zones.index(position), self.fractions(position)
        offsets = (self.voxels - index) * self.zones.spacing
        distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        near = self.voxels[distances <= distances.min() + ZONE_REACH_MM]
        leftwards = self._leftwards(position)
        side = "midline" if abs(leftwards) < MIDLINE_MM else "left" if leftwards > 0 else "right"
        level = "apex" if height < 1 / 3 else "mid" if height < 2 / 3 else "base"
        if distances.min() > OUTSIDE_MM:
            return Place(side, OUTSIDE, level, None)
        if zone is None and self.is_stroma(position):
            zone = "AS"
        elif zone is None:
            is_peripheral = (self.zones.data[tuple(near.T)] == PERIPHERAL).mean() > PERIPHERAL_FRACTION
            zone = "PZ" if is_peripheral else "TZ"
        return Place(side, zone, level, _sector(zone, level, depth, abs(2 * width - 1) < MEDIAL_WIDTH))


def _span_of_two_slices(voxels: Array, axis: int) -> int:
    """`voxels` are in the order of their slices."""
    starts = np.flatnonzero(np.diff(voxels[:, 0], prepend=-1))
    lows, highs = (np.sort(end.reduceat(voxels[:, axis], starts)) for end in (np.minimum, np.maximum))
    return int(highs[-2:][0] - lows[:2][-1])


def _sector(zone: str, level: str, depth: float, is_medial: bool) -> str:
    if zone == "AS":
        return zone
    if depth < 0.5:
        return f"{zone}a"
    if zone == "PZ":
        return "PZpm" if is_medial else "PZpl"
    return "CZ" if level == "base" and is_medial and depth > CENTRAL_ZONE_DEPTH else "TZp"
