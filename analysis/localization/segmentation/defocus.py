"""Measuring the blur of nuclei, and undoing a part of it."""

import cv2
import numpy as np

from analysis.core.arrays import Array

# A stronger deconvolution splits no more clumps, and its ripples pass for nuclei.
SIGMA, ROUNDS = 1 / 6, 12  # in diameters
PEDESTAL = 0.05  # of the field's brightest, which damps the noise of the background


def edge_width(stain: Array, ids: Array, diameter: float) -> float | None:
    """The step in brightness across nuclei's outlines over the slope there, in diameters.

    `stain` is above its background. A Gaussian blur of σ gives about 2σ.
    """
    inside = (ids > 0).view(np.uint8)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    outline = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, cross) > 0
    if not outline.any():
        return None
    slope = np.hypot(*(cv2.Sobel(stain, -1, dx, 1 - dx, scale=1 / 8)[outline] for dx in (0, 1)))
    return float(np.median(stain[inside > 0]) / (np.median(slope) + 1e-12) / diameter)


def deconvolved(stain: Array, diameter: float) -> Array:
    """By Richardson and Lucy's iteration. `stain` is above its background."""
    seen = np.maximum(stain, 0) + np.float32(PEDESTAL * max(np.percentile(stain[::4, ::4], 99.5), 1e-12))
    estimate = seen.copy()
    for _ in range(ROUNDS):
        blurred = cv2.GaussianBlur(estimate, (0, 0), SIGMA * diameter)
        estimate *= cv2.GaussianBlur(seen / blurred, (0, 0), SIGMA * diameter)
    return np.asarray(estimate)
