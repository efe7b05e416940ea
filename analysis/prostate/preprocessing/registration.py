"""The shift that lays the diffusion images on the T2, where the patient moved or the field displaced them."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from analysis.core.arrays import Array
from analysis.io.mri.volume import Volume

STEP_MM = 1.0
REACH = (2, 8, 8)  # slices, and steps in the plane
DETAIL_MM = (1, 4)  # the band that is compared: nodules and zones, without noise or shading
ADC_RANGE = (500, 2200)  # µm²/s; past it lie masked pixels and urine, which would outweigh the gland


class Registration(NamedTuple):
    shift: Array  # LPS mm, to add to the diffusion images' positions
    correlation: float


def register(t2: Volume, zones: Volume, adc: Volume) -> Registration:
    """Within the gland, what is bright on T2 has a high ADC. `t2` is upright, and `zones` on its grid."""
    places = np.argwhere(zones.data)
    low, high = places.min(axis=0), places.max(axis=0)
    spacing = np.array([t2.spacing[0], STEP_MM, STEP_MM])
    depth, rows, columns = ((high - low) * t2.spacing / spacing + 2 * np.array(REACH) + 1).round().astype(int)
    grid = t2.grid(t2.position((low + high) / 2), (depth, rows, columns), spacing)
    inside = zones.onto(grid, nearest=True).data > 0
    fine, coarse = ((0, mm / STEP_MM, mm / STEP_MM) for mm in DETAIL_MM)

    def mean_inside(image: Array, sigma: tuple[float, ...]) -> Array:
        weights = ndimage.gaussian_filter(inside.astype(np.float32), sigma)
        return np.asarray(ndimage.gaussian_filter(image * inside, sigma) / (weights + 1e-6))

    signal = t2.onto(grid).data
    core = ndimage.minimum_filter(inside, (1, 3, 3))
    fixed = (mean_inside(signal, fine) - mean_inside(signal, coarse)) * core

    # Starting from the ADC's own voxels gives one answer, whatever shift its header holds.
    anchor = grid.index(adc.position(np.array(adc.data.shape) // 2))
    start = grid.affine[:3, :3] @ (anchor.round() - anchor)
    values = adc.shifted(start).holding(adc.data.clip(*ADC_RANGE)).onto(grid, outside=ADC_RANGE[0]).data
    moving = ndimage.gaussian_filter(values, fine) - ndimage.gaussian_filter(values, coarse)

    steps = [np.arange(-reach, reach + 1) for reach in REACH]
    shape = [fft.next_fast_len(int(n), real=True) for n in inside.shape]

    def sums_of_products(still: Array, moved: Array) -> Array:
        spectrum = fft.rfftn(still.astype(np.float32), shape) * fft.rfftn(moved, shape).conj()
        return np.asarray(fft.irfftn(spectrum, shape)[np.ix_(*steps)])

    energy = sums_of_products(core, moving**2).clip(core.sum()) * (fixed**2).sum()
    correlations = sums_of_products(fixed, moving) / np.sqrt(energy + 1e-12)
    best = np.subtract(np.unravel_index(correlations.argmax(), correlations.shape), REACH)
    return Registration(start + grid.affine[:3, :3] @ best, float(correlations.max()))
