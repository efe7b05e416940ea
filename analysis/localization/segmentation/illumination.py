"""Correcting uneven light, from the field itself."""

from functools import cache
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import Array
from analysis.vision.regions import resized

BLOCKS, BLOCK_PX = 8, 16  # the background is read in a grid of blocks, from this many samples a side
DEGREE = 4  # of the surface through them: a vignette flattens towards its edge
FINE_BLOCKS, FINE_DEGREE, MIN_EMPTY = 16, 6, 0.6  # it is refined where this share of smaller blocks is empty
MIN_GAP = 0.1  # of a block, to read its background between the cells
MIN_SLOPE = 0.04  # of a channel's range. A background that changes by less is taken as flat
MAX_MISFIT = 0.03  # of that change. Patches of confluent cells fit no smooth surface so well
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
    samples = _samples(plane)
    ranked, terms = _ranked_blocks(samples, BLOCKS), _polynomial(BLOCKS, DEGREE)
    darks = _dark(ranked)
    weights, misfit = _under(darks, terms)
    change, span = np.ptp(terms @ weights), np.median(ranked[:, -3]) - darks.min()
    if change <= MIN_SLOPE * span or misfit > MAX_MISFIT * change:
        return plane
    surface = (_polynomial(side, DEGREE) @ weights).reshape(side, side)
    # A block's own slope lowered its dark level. What that left is fitted where small blocks are empty.
    left = _dark(_ranked_blocks(samples - surface, FINE_BLOCKS))
    is_empty = left < np.quantile(left, 0.25) + MAX_MISFIT * change
    if is_empty.mean() > MIN_EMPTY:
        weights = _under(left[is_empty], _polynomial(FINE_BLOCKS, FINE_DEGREE)[is_empty])[0]
        finer = np.clip(_polynomial(side, FINE_DEGREE) @ weights, left[is_empty].min(), left[is_empty].max())
        surface += finer.reshape(side, side)
    return np.asarray(plane - resized(surface - surface.min(), plane.shape), np.float32)


def with_level_gaps(plane: Array, ids: Array) -> Array:
    """Less the slope that levelling left. Once cells are outlined, the gaps between them show it."""
    ranked = _ranked_blocks(np.where(_samples(ids) == 0, _samples(plane), np.inf), BLOCKS)
    counts = np.isfinite(ranked).sum(axis=1)
    if (has_gap := counts >= MIN_GAP * BLOCK_PX**2).mean() < MIN_EMPTY:
        return plane
    levels = ranked[has_gap, counts[has_gap] // 2]
    weights = _under(levels, _polynomial(BLOCKS, DEGREE)[has_gap])[0]
    surface = np.clip(_polynomial(_GRID, DEGREE) @ weights, levels.min(), levels.max()) - np.median(levels)
    return np.asarray(plane - resized(surface.reshape(_GRID, _GRID), plane.shape), np.float32)


def _samples(image: Array) -> Array:
    side = BLOCKS * BLOCK_PX
    rows, columns = (((np.arange(side) + 0.5) * length / side).astype(int) for length in image.shape)
    return np.asarray(image[np.ix_(rows, columns)], float)


def _ranked_blocks(samples: Array, count: int) -> Array:
    return np.sort(
        samples.reshape(count, -1, count, len(samples) // count).swapaxes(1, 2).reshape(count**2, -1)
    )


def _dark(ranked: Array) -> Array:
    return ranked[:, ranked.shape[1] // 10]


def _under(darks: Array, terms: Array) -> tuple[Array, float]:
    """The weights of a surface through the blocks, and its misfit. Blocks that cells fill lie above it."""
    kept = np.ones(len(darks), bool)
    for _ in range(4):
        weights = np.linalg.lstsq(terms[kept], darks[kept])[0]
        misfit = darks - terms @ weights
        kept = misfit <= np.quantile(misfit, 0.8)
    return weights, float(np.sqrt(np.mean(misfit[kept] ** 2)))


def find_shading(centres: Array, brightness: Array) -> Shading | None:
    """From nuclei's (x, y), as fractions of the sides, and their stain above the background.

    The unevenness is the range of a smooth surface through them, less what their scatter explains.
    """
    lit = brightness > 0
    if np.count_nonzero(lit) < MIN_NUCLEI:
        return None
    terms, levels = _terms(*(centres[lit] - 0.5).T), np.log(brightness[lit])
    weights = np.linalg.lstsq(terms, levels)[0]
    fitted = terms @ weights
    by_chance = 3 * (levels - fitted).var() * 3 / (len(levels) - 4)
    unevenness = 1 - np.exp(-3.5 * np.sqrt(max(fitted.var() - by_chance, 0)))
    surface = np.clip(_terms(*_grid(_GRID)) @ weights, fitted.min(), fitted.max())
    return Shading(float(unevenness), np.exp(surface - np.median(fitted)).reshape(_GRID, _GRID))


def without_shading(plane: Array, background: float, shading: Shading) -> Array:
    level = np.float32(background)
    return np.asarray((plane - level) / resized(shading.gain, plane.shape) + level)


def _grid(count: int) -> tuple[Array, Array]:
    x, y = np.meshgrid(*[(np.arange(count) + 0.5) / count - 0.5] * 2)
    return x.ravel(), y.ravel()


def _terms(x: Array, y: Array) -> Array:
    """A tilt and a vignette."""
    return np.column_stack([np.ones_like(x), x, y, x * x + y * y])


@cache
def _polynomial(count: int, degree: int) -> Array:
    x, y = _grid(count)
    return np.column_stack([x**i * y**j for i in range(degree + 1) for j in range(degree + 1 - i)])
