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
MIN_HALF_CORRELATION = 0.3  # below it, as where a cancer fills the half, its shift is a matter of chance


class Registration(NamedTuple):
    shift: Array  # LPS mm, to add to the diffusion images' positions
    correlation: float
    distortion_mm: float  # between the shifts that suit the gland's right half and its left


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
    values_spectrum, squares_spectrum = (fft.rfftn(image, shape).conj() for image in (moving, moving**2))

    def sums_of_products(still: Array, spectrum: Array) -> Array:
        products = fft.irfftn(fft.rfftn(still.astype(np.float32), shape) * spectrum, shape)
        return np.asarray(products[np.ix_(*steps)])

    def best_steps(part: Array) -> tuple[Array, float]:
        energy = sums_of_products(part, squares_spectrum).clip(part.sum()) * (fixed[part] ** 2).sum()
        correlations = sums_of_products(fixed * part, values_spectrum) / np.sqrt(energy + 1e-12)
        best = np.unravel_index(correlations.argmax(), correlations.shape)
        return np.subtract(best, REACH), float(correlations.max())

    is_left = np.arange(columns) >= columns / 2
    whole, correlation = best_steps(core)
    (right, left), of_halves = zip(*(best_steps(core & side) for side in (~is_left, is_left)), strict=True)
    apart = STEP_MM * np.linalg.norm((right - left)[1:]) if min(of_halves) >= MIN_HALF_CORRELATION else 0
    return Registration(start + grid.affine[:3, :3] @ whole, correlation, float(apart))
