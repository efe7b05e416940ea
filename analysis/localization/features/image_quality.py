"""Measuring saturation, focus, shading and signal."""

import cv2
import numpy as np

from analysis.localization.inputs.planes import Array, Planes
from analysis.localization.report.quality import Quality
from analysis.localization.segmentation.cells import Cells
from analysis.vision.regions import resized

MIN_BACKGROUND = 0.02  # of a field, to measure the signal against


def assess_quality(
    planes: Planes, cells: Cells, bodies: Array, bits: int | None, is_cut_out: bool
) -> Quality:
    protein = planes.get("protein")
    others = [plane for role, plane in planes.items() if role != "protein" and protein is not None]
    quality = Quality(is_copy=any(np.array_equal(protein[::7], one[::7]) and one.any() for one in others))  # type: ignore[index]
    if not cells.nuclei.count:
        return quality
    quality.diameter_px = cells.nuclei.diameter * bodies.shape[0] / cells.ids.shape[0]
    if protein is not None:
        step = max(1, max(bodies.shape) // 512)
        quality.saturated = _saturated(protein[::step, ::step][bodies[::step, ::step] > 0], bits)
        small = resized(protein, cells.ids.shape)
        between = small[cells.ids == 0]
        if len(between) > MIN_BACKGROUND * small.size and not is_cut_out:
            low, middle = np.percentile(between, [16, 50])
            top = np.percentile(small[cells.ids > 0], 99.5)
            quality.signal = min(float((top - middle) / (4 * (middle - low) + 1e-9)), 999)
    if "nucleus" in planes:
        stain = resized(planes["nucleus"], cells.ids.shape) - np.float32(cells.background["nucleus"])
        ids = cells.nuclei.ids.ravel()
        means = np.bincount(ids, stain.ravel())[1:] / np.bincount(ids)[1:]
        quality.edge_width, quality.unevenness = _edge_width(stain, cells), _unevenness(means, cells)
    return quality


def _saturated(values: Array, bits: int | None) -> float | None:
    """Files often hold 12 bits in 16 without saying so, so any full count of bits may be the top."""
    if values.dtype.kind != "u" or not len(values):
        return None
    top = int(values.max())
    is_full = top in (2 ** (bits or 8) - 1, 255, 1023, 4095, 16383, 65535, 4095 << 4, 1023 << 6, 16383 << 2)
    return float(np.mean(values == top)) if is_full else 0.0


def _edge_width(stain: Array, cells: Cells) -> float | None:
    """The step in brightness across nuclei's outlines, over the slope there."""
    inside = (cells.nuclei.ids > 0).view(np.uint8)
    outline = (
        cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    )
    if not outline.any():
        return None
    slope = cv2.magnitude(*(cv2.Sobel(stain, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)))
    return float(np.median(stain[inside > 0]) / (np.median(slope[outline]) + 1e-12) / cells.nuclei.diameter)


def _unevenness(means: Array, cells: Cells) -> float | None:
    """The range of a smooth surface through the nuclei's brightness, less what their scatter explains."""
    if len(means) < 15 or means.min() <= 0:
        return None
    x, y = (cells.centres - 0.5).T
    design, levels = np.column_stack([np.ones_like(x), x, y, x * x + y * y]), np.log(means)
    fitted = design @ np.linalg.lstsq(design, levels)[0]
    by_chance = 3 * (levels - fitted).var() * 3 / (len(means) - 4)
    return float(1 - np.exp(-3.5 * np.sqrt(max(fitted.var() - by_chance, 0))))
