"""Correcting uneven light, from the field itself."""

from typing import NamedTuple

import numpy as np

from analysis.localization.inputs.planes import Array
from analysis.vision.regions import resized

BLOCKS, BLOCK_PX = 8, 16  # the background is read in a grid of blocks, from this many samples a side
MIN_SLOPE = 0.04  # of a channel's range. A background that changes by less is taken as flat
MAX_MISFIT = 0.1  # of that change. Patches of confluent cells fit no smooth surface so well
MIN_NUCLEI = 15  # to tell the light from their own differences
CAMERA_OFFSET = 12  # in counts: where the darkest pixels are above this, a zero was never measured
_GRID = 33  # points a side, on which a surface is drawn


class Shading(NamedTuple):
    unevenness: float  # the fraction by which the dim side falls short of the bright one
    gain: Array  # over the field, on a coarse grid, with a median of 1 at the nuclei


def without_blanks(plane: Array) -> Array:
    """The black margins of stitching and alignment would otherwise pass for the background."""
    step = max(1, max(plane.shape) // 128)
    sample = plane[::step, ::step]
    measured = sample[sample != 0]
    if not sample.size / 4 < len(measured) < sample.size:
        return plane
    darkest, dark = np.percentile(measured, [0.5, 20], method="lower")
    return np.where(plane == 0, dark, plane) if darkest > max(CAMERA_OFFSET, dark / 2) else plane


def with_level_background(plane: Array) -> Array:
    """Less the slope of a smooth surface under its darkest parts, where there plainly is one."""
    side = BLOCKS * BLOCK_PX
    if min(plane.shape) < side:
        return plane
    rows, columns = (((np.arange(side) + 0.5) * length / side).astype(int) for length in plane.shape)
    blocks = plane[np.ix_(rows, columns)].reshape(BLOCKS, BLOCK_PX, BLOCKS, BLOCK_PX).swapaxes(1, 2)
    ranked = np.sort(blocks.reshape(BLOCKS**2, -1)).astype(float)
    darks, terms = ranked[:, BLOCK_PX**2 // 10], _terms(*_grid(BLOCKS))
    kept = np.ones(len(darks), bool)
    for _ in range(3):  # blocks that cells fill lie above the surface
        weights = np.linalg.lstsq(terms[kept], darks[kept])[0]
        misfit = darks - terms @ weights
        kept = misfit <= np.quantile(misfit, 0.8)
    change, span = np.ptp(terms @ weights), np.median(ranked[:, -3]) - darks.min()
    if change <= MIN_SLOPE * span or np.sqrt(np.mean(misfit[kept] ** 2)) > MAX_MISFIT * change / 2:
        return plane
    weights = np.linalg.lstsq(_finer_terms(*_grid(BLOCKS))[kept], darks[kept])[0]
    surface = (_finer_terms(*_grid(_GRID)) @ weights).reshape(_GRID, _GRID)
    return np.asarray(plane - resized(surface - surface.min(), plane.shape), np.float32)


def find_shading(centres: Array, brightness: Array) -> Shading | None:
    """From nuclei's (x, y), as fractions of the sides, and their stain above the background.

    The unevenness is the range of a smooth surface through them, less what their scatter explains.
    """
    lit = brightness > 0
    if np.count_nonzero(lit) < MIN_NUCLEI:
        return None
    terms, levels = _terms(*(centres[lit] - 0.5).T)[:, :4], np.log(brightness[lit])
    weights = np.linalg.lstsq(terms, levels)[0]
    fitted = terms @ weights
    by_chance = 3 * (levels - fitted).var() * 3 / (len(levels) - 4)
    unevenness = 1 - np.exp(-3.5 * np.sqrt(max(fitted.var() - by_chance, 0)))
    surface = np.clip(_terms(*_grid(_GRID))[:, :4] @ weights, fitted.min(), fitted.max())
    return Shading(float(unevenness), np.exp(surface - np.median(fitted)).reshape(_GRID, _GRID))


def without_shading(plane: Array, background: float, shading: Shading) -> Array:
    level = np.float32(background)
    return np.asarray((plane - level) / resized(shading.gain, plane.shape) + level)


def _grid(count: int) -> tuple[Array, Array]:
    x, y = np.meshgrid(*[(np.arange(count) + 0.5) / count - 0.5] * 2)
    return x.ravel(), y.ravel()


def _terms(x: Array, y: Array) -> Array:
    """The first four are a tilt and a vignette."""
    return np.column_stack([np.ones_like(x), x, y, x * x + y * y, x * x - y * y, x * y])


def _finer_terms(x: Array, y: Array) -> Array:
    """To the fourth degree: a vignette flattens towards its edge."""
    return np.column_stack([x**i * y**j for i in range(5) for j in range(5 - i)])
