"""From the network's maps of one window to nuclei."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.histology.model import OFFSET_UNIT_PX, Maps
from analysis.histology.segmentation.focus import MIN_SHARPNESS, UNTYPABLE_SHARPNESS, Focus
from analysis.vision.instances import find_peaks, gather_votes, summits_of, trace_outlines
from analysis.vision.outlines import circles, outline_areas

CENTRE_SMOOTHING_PX = 1.0
PEAK_RADIUS_PX = 3
# How far from a seed a pixel may point. People place points less exactly than the network its peaks.
PEAK_REACH_PX, POINT_REACH_PX = 5, 8
# A long or large nucleus has a ridge with several peaks, and two that touch have a valley between them.
RIDGE_REACH_PX, MIN_SADDLE = 16, 0.8
MIN_AREA_PX = 8
SAME_NUCLEUS_PX = 7  # a centre that the network finds this near a given point is that point's nucleus
STAND_IN_RADIUS_PX = 4


@dataclass(frozen=True)
class Detections:
    seeds: NDArray[Any]  # (x, y) of the peak or the given point
    outlines: NDArray[Any]
    outlined: NDArray[np.bool_]  # False where a small circle stands in

    def __getitem__(self, rows: NDArray[Any]) -> "Detections":
        return Detections(self.seeds[rows], self.outlines[rows], self.outlined[rows])


def detect(maps: Maps, threshold: float, focus: Focus | None = None) -> Detections:
    """A nucleus for each ridge of centres above the threshold. Without `focus`, the picture is sharp."""
    heat = _centre_heat(maps)
    peaks = find_peaks(heat, threshold, PEAK_RADIUS_PX)
    sharpness = focus.sharpness_at(peaks) if focus else np.ones(len(peaks))
    # Blur fills the valleys, so it must not join nuclei.
    saddles = np.interp(sharpness, (UNTYPABLE_SHARPNESS, MIN_SHARPNESS), (1, MIN_SADDLE))
    summits, owners = np.unique(summits_of(heat, peaks, RIDGE_REACH_PX, saddles), return_inverse=True)
    ids = np.append(0, owners + 1).astype(np.int32)[_votes(maps, peaks, PEAK_REACH_PX)]
    outlines = trace_outlines(ids, len(summits), maps.shape[0])
    whole = outline_areas(outlines) >= MIN_AREA_PX
    return Detections(peaks[summits[whole]].astype(np.float64), outlines[whole], np.ones(whole.sum(), bool))


def outline_points(maps: Maps, threshold: float, points: NDArray[Any]) -> Detections:
    """Outline the nucleus at each point. Unmarked nuclei keep their own pixels, and are left out."""
    peaks = find_peaks(_centre_heat(maps), threshold, PEAK_RADIUS_PX)
    marked = np.zeros(maps.shape.shape[1:], np.uint8)
    for x, y in np.rint(points).astype(int).tolist():
        cv2.circle(marked, (x, y), SAME_NUCLEUS_PX, 1, cv2.FILLED)
    x, y = peaks.T
    seeds = np.vstack([points, peaks[marked[y, x] == 0]])
    outlines = trace_outlines(_votes(maps, seeds, POINT_REACH_PX), len(seeds), maps.shape[0])[: len(points)]
    outlined = outline_areas(outlines) >= MIN_AREA_PX
    outlines[~outlined] = circles(points[~outlined], STAND_IN_RADIUS_PX)
    return Detections(points, outlines, outlined)


def _centre_heat(maps: Maps) -> NDArray[Any]:
    probabilities = 1 / (1 + np.exp(-np.maximum(maps.shape[1], -30)))
    return np.asarray(cv2.GaussianBlur(probabilities, (0, 0), CENTRE_SMOOTHING_PX))


def _votes(maps: Maps, seeds: NDArray[Any], reach: int) -> NDArray[Any]:
    offsets = maps.shape[2:] * OFFSET_UNIT_PX
    return np.asarray(gather_votes(maps.shape[0], offsets, np.ascontiguousarray(seeds, np.float64), reach))
