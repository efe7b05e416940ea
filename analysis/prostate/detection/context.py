"""What the rest of the gland says of a place: its mirror image, its zone's tissue, and where it lies."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import ndimage

from analysis.io.mri.volume import Array
from analysis.prostate.detection.candidates import SMOOTHING_MM, Search
from analysis.prostate.segmentation.anatomy import PERIPHERAL, PERIPHERAL_FRACTION, TRANSITION, Anatomy

OWN_MM, MIRROR_MM, ZONE_MM, APART_MM = 2, 3, 4, 5  # radii; no gland is quite symmetric
STROMA_MM = (6, 8)  # how far the anterior stroma reaches back, and to each side
ADC_RANGE, DWI_RANGE = (0.5, 2.2), (0.4, 4)  # on the scan's scales
WEIGHT_OUTSIDE = 0.05  # of tissue beside the gland
MIN_PIXELS = 4


class _Surroundings:
    """One position's axial slice. A measure is NaN where the images do not hold what it needs."""

    def __init__(self, gland: Anatomy, searched: Search, position: Array) -> None:
        index, *pixel = searched.conspicuity.nearest(position)
        self.ml, self.spacing = gland.ml, searched.conspicuity.spacing[1:]
        self.zones, self.seen = searched.zones[index], searched.seen[index]
        self.inside = (self.zones > 0) & self.seen
        self.restriction = -np.log(searched.images["adc"][index].clip(*ADC_RANGE))
        self.brightness = np.log(searched.images["dwi"][index].clip(*DWI_RANGE))
        # In mm behind the position, and to its left.
        self.behind, self.left = ((np.indices(self.zones.shape).T - pixel) * self.spacing).T
        self.distance = np.hypot(self.behind, self.left)
        self.midline = _over(np.mean, self.left, self.zones > 0)
        self.front = _over(np.min, self.behind, self.zones > 0)

    def _smoothed(self, values: Array) -> Array:
        weights, sigma = self.inside + WEIGHT_OUTSIDE * self.seen + 1e-4, SMOOTHING_MM / self.spacing
        return np.asarray(
            ndimage.gaussian_filter(values * weights, sigma) / ndimage.gaussian_filter(weights, sigma)
        )

    def asymmetry(self, values: Array) -> float:
        mirror = np.hypot(self.behind, self.left - 2 * self.midline) <= MIRROR_MM
        smooth = self._smoothed(values)
        return float(smooth[self.distance <= OWN_MM].max()) - _over(np.max, smooth, mirror & self.inside)

    def zone_contrast(self, values: Array) -> float:
        zone = PERIPHERAL if self.peripheral > PERIPHERAL_FRACTION else TRANSITION
        rest = (self.zones == zone) & self.seen & (self.distance > APART_MM)
        return float(self._smoothed(values)[self.distance <= OWN_MM].max()) - _over(np.median, values, rest)

    @cached_property
    def peripheral(self) -> float:
        return _over(np.mean, self.zones == PERIPHERAL, (self.zones > 0) & (self.distance <= ZONE_MM))

    @property
    def stroma(self) -> float:
        """1 at the front of the gland in the midline, falling off from there."""
        offsets = np.divide((np.minimum(self.front, 0), self.midline), STROMA_MM)
        return float(np.exp(-(offsets**2).sum() / 2))


def _over(statistic: Callable[[Array], np.number], values: Array, where: Array) -> float:
    return float(statistic(values[where])) if where.sum() >= MIN_PIXELS else np.nan


CONTEXT: dict[str, Callable[[_Surroundings], float]] = {
    "dwi_asymmetry": lambda around: around.asymmetry(around.brightness),
    "dwi_zone_contrast": lambda around: around.zone_contrast(around.brightness),
    "adc_zone_contrast": lambda around: around.zone_contrast(around.restriction),
    "peripheral_fraction": lambda around: around.peripheral,
    "stroma_nearness": lambda around: around.stroma,
    "log_gland_ml": lambda around: float(np.log(around.ml)),  # a large gland is mostly benign nodules
}


def context_measures(gland: Anatomy, searched: Search, positions: Array) -> Array:
    """(position, measure), in the order of `CONTEXT`."""
    places = (_Surroundings(gland, searched, position) for position in positions)
    return np.array([[measure(one) for measure in CONTEXT.values()] for one in places]).reshape(
        -1, len(CONTEXT)
    )
