"""From the network's maps of one window to nuclei."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.histology.model import OFFSET_UNIT_PX, Maps
from analysis.vision.instances import find_peaks, gather_votes, trace_outlines
from analysis.vision.outlines import circles, outline_areas

CENTRE_SMOOTHING_PX = 1.0
PEAK_RADIUS_PX = 3
# How far from a seed a pixel may point. People place points less exactly than the network its peaks.
PEAK_REACH_PX, POINT_REACH_PX = 5, 8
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


def detect(maps: Maps, threshold: float) -> Detections:
    seeds = _peaks(maps, threshold)
    outlines = _outlines(maps, seeds, PEAK_REACH_PX)
    whole = outline_areas(outlines) >= MIN_AREA_PX
    return Detections(seeds[whole], outlines[whole], np.ones(whole.sum(), bool))


def outline_points(maps: Maps, threshold: float, points: NDArray[Any]) -> Detections:
    """Outline the nucleus at each point. Unmarked nuclei keep their own pixels, and are left out."""
    peaks = _peaks(maps, threshold)
    marked = np.zeros(maps.shape.shape[1:], np.uint8)
    for x, y in np.rint(points).astype(int).tolist():
        cv2.circle(marked, (x, y), SAME_NUCLEUS_PX, 1, cv2.FILLED)
    x, y = peaks.astype(int).T
    outlines = _outlines(maps, np.vstack([points, peaks[marked[y, x] == 0]]), POINT_REACH_PX)[: len(points)]
    outlined = outline_areas(outlines) >= MIN_AREA_PX
    outlines[~outlined] = circles(points[~outlined], STAND_IN_RADIUS_PX)
    return Detections(points, outlines, outlined)


def _peaks(maps: Maps, threshold: float) -> NDArray[Any]:
    heat = cv2.GaussianBlur(1 / (1 + np.exp(-np.maximum(maps.shape[1], -30))), (0, 0), CENTRE_SMOOTHING_PX)
    return find_peaks(heat, threshold, PEAK_RADIUS_PX).astype(np.float64)


def _outlines(maps: Maps, seeds: NDArray[Any], reach: int) -> NDArray[Any]:
    inside = maps.shape[0]
    ids = gather_votes(inside, maps.shape[2:] * OFFSET_UNIT_PX, np.ascontiguousarray(seeds), reach)
    return trace_outlines(ids, len(seeds), inside)
