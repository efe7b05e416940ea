"""How far a nucleus-to-cytoplasm ratio may be off, where its dimmer side is near the background."""

import cv2
import numpy as np
from scipy.special import ndtr

from analysis.core.arrays import Array
from analysis.localization.features.measurements import CLEARANCE, RING_REACH
from analysis.localization.features.readability import MIN_EDGE_PX, Quality
from analysis.localization.segmentation.cells import Cells
from analysis.vision.regions import resized

BLOCK, MIN_BLOCKS = 0.25, 16  # the background's level is compared between squares of this side, in diameters
BLOCKS_A_RING, STANDARD_ERRORS = 17, 3  # what noise may do to the median of a field's rings
# Patches are sought this far from nuclei, in diameters, and followed to within that of them.
PATCH_BEYOND, PATCH_FOLLOWED = 0.7, 0.2
# A square is smooth where it differs from its neighbours by this share of the dimmer compartment and
# so many times the noise; and in any case by less than a cell's edge would make it.
SMOOTH_SHARE, SMOOTH_NOISES, ROUGHEST_SHARE = 0.04, 1.6, 0.14
DARK_SHARE, GENTLE_SLOPE = 0.15, 4  # of the dimmer compartment; a region's spread over its roughness
SHARPEST_EDGE = 0.09  # in diameters: what the working scale alone makes of a step
SPILL_WEIGHT = 0.5  # of the spill that a Gaussian blur predicts, since a sharp image has some too


def ratio_error(
    raw: Array, corrected: Array, cells: Cells, measured: dict[str, Array], quality: Quality
) -> dict[str, Array]:
    """The column `nc_error`, where there is a ratio. `raw` and `corrected` are the protein's channel."""
    if "nc_ratio" not in measured:
        return {}
    ratio = measured["nc_ratio"]
    dimmer = np.maximum(measured["nucleus_mean"] / np.maximum(ratio, 1), 1e-9)
    contrast = np.maximum(ratio, 1 / ratio)
    shape = tuple(max(2, round(side / BLOCK / cells.nuclei.diameter)) for side in cells.ids.shape)
    blocks = resized(corrected, shape) - np.float32(cells.background["protein"])
    level_error = np.hypot(_background_error(blocks, cells), _rounding_error(raw, cells))
    known = dimmer[~np.isnan(dimmer)]
    patches = _patch_level(blocks, cells, float(np.median(known))) if len(known) else 0
    # Patches lie under both compartments, so they leave a ratio near 1 as it is.
    by_patches = patches * (contrast - 1) / np.maximum(contrast * dimmer - patches, 1e-9)
    spill = _spill(quality) * (contrast - 1)
    return {"nc_error": np.minimum(np.linalg.norm([level_error / dimmer, by_patches, spill], axis=0), 9.99)}


def _patch_level(blocks: Array, cells: Cells, dimmer: float) -> float:
    """The mean light, above the background, of the glass away from nuclei.

    Cells grow into a patch that is as bright as their cytoplasm, so their outlines cannot say what is glass.
    But a patch rises gently from the dark, and a cytoplasm has an edge or a texture.
    """
    beyond = np.where(resized(cells.marked, blocks.shape) > 0.5, 0, resized(cells.beyond, blocks.shape))
    if np.count_nonzero(far := beyond > PATCH_BEYOND) < MIN_BLOCKS:
        return 0.0
    roughness = cv2.blur(np.abs(blocks - cv2.blur(blocks, (3, 3), borderType=cv2.BORDER_REPLICATE)), (3, 3))
    noise = np.percentile(roughness[far], 25)
    is_smooth = roughness < min(SMOOTH_SHARE * dimmer + SMOOTH_NOISES * noise, ROUGHEST_SHARE * dimmer)
    followed = is_smooth & (beyond > PATCH_FOLLOWED)
    regions = cv2.connectedComponents(followed.view(np.uint8), connectivity=4)[1]
    sizes = np.maximum(np.bincount(regions.ravel()), 1)
    level, squares, rough, dark = (
        np.bincount(regions.ravel(), values.ravel()) / sizes
        for values in (blocks, blocks**2, roughness, blocks < DARK_SHARE * dimmer)
    )
    slopes = squares - level**2 > (GENTLE_SLOPE * np.maximum(rough, dimmer / 100)) ** 2
    is_glass = ((dark > 0) | (slopes & (sizes >= MIN_BLOCKS)))[regions] & (regions > 0) & far
    if np.count_nonzero(is_glass) < MIN_BLOCKS:
        return 0.0
    # A cytoplasm can thin out as gently, but it fades with the distance, so what is farther counts more.
    weights = np.minimum(beyond[is_glass] - PATCH_BEYOND, PATCH_BEYOND) ** 2
    return max(float(np.average(blocks[is_glass], weights=weights)), 0)


def _background_error(blocks: Array, cells: Cells) -> float:
    """Half of its spread from place to place, and its noise; or half of itself, where cells leave no gap."""
    if not cells.show_background:
        return abs(cells.background["protein"]) / 2
    blocks = np.where(resized(cells.ids > 0, blocks.shape) == 0, blocks, np.nan)
    steps = np.abs(np.diff(blocks, 2))  # a slope is no noise
    if np.count_nonzero(~np.isnan(steps)) < MIN_BLOCKS:
        return 0.0
    low, median = np.nanpercentile(blocks, [16, 50])
    noise = np.nanmedian(steps) / (0.674 * np.sqrt(6))
    spread = np.sqrt(max((median - low) ** 2 - noise**2, 0))
    of_median = 1.25 * noise / np.sqrt(BLOCKS_A_RING * max(cells.nuclei.count, 1))
    return float(np.hypot(spread / 2, STANDARD_ERRORS * of_median))


def _rounding_error(raw: Array, cells: Cells) -> float:
    """Half a count, where JPEG or a filter has flattened the background. A flat 0 is no light at all."""
    between = np.argwhere(cells.ids[::4, ::4] == 0)
    if raw.dtype.kind != "u" or not len(between):
        return 0.0
    counts = raw[*(between * np.divide(raw.shape, cells.ids.shape) * 4).astype(int).T]
    low, high = np.percentile(counts, [10, 70], method="lower")
    return 0.5 * bool(0 < low == high)


def _spill(quality: Quality) -> float:
    """The fraction of the step at the nucleus's outline that defocus carries into the ring."""
    width = quality.edge_width or 0
    if width <= max(SHARPEST_EDGE, MIN_EDGE_PX / (quality.diameter_px or 1)):
        return 0.0
    sigma = np.sqrt((width**2 - SHARPEST_EDGE**2) / (2 * np.pi))
    return SPILL_WEIGHT * float(ndtr(-np.linspace(CLEARANCE, RING_REACH, 20) / sigma).mean())
