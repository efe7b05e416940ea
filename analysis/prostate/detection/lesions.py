"""Lesions, found or given: scored, ranked and measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.core.errors import InputError
from analysis.io.mri.volume import Array, Volume
from analysis.prostate.detection.candidates import Search, search
from analysis.prostate.detection.patches import cut_patches, model_input
from analysis.prostate.inputs.points import Point
from analysis.prostate.model import EMBEDDING, LESION_FILE, Model
from analysis.prostate.segmentation.scan import Scan

MAX_FOUND = 4


@dataclass(frozen=True)
class Lesion:
    position: Array
    place: dict[str, str]
    features: Array
    score: float | None = None
    outline: Volume | None = None
    size_mm: float | None = None
    volume_ml: float | None = None
    adc: float | None = None


def check_inside(scan: Scan, points: Sequence[Point]) -> None:
    for number, point in enumerate(points, 1):
        if not scan.t2.contains(point.position):
            raise InputError(
                f"Point {number} lies outside the T2 image.",
                "Give DICOM patient coordinates (LPS) in mm. From RAS, change the signs of x and y.",
                code="bad_parameter",
            )


def place_of(scan: Scan, point: Point) -> dict[str, str]:
    return scan.place(np.array(point.position)) | ({"zone": point.zone} if point.zone else {})


def lesion_inputs(scan: Scan, points: Sequence[Point]) -> Array:
    zones = [place_of(scan, point)["zone"] for point in points]
    # Most of what radiologists mark in the anterior stroma is cancer, but the search finds normal stroma.
    zones = ["" if p.is_found and zone == "AS" else zone for p, zone in zip(points, zones, strict=True)]
    return model_input(cut_patches(scan, np.array([point.position for point in points])), zones)


def found_points(searched: Search) -> list[Point]:
    return [Point(peak.tolist(), is_found=True) for peak in searched.peaks()]


def find_lesions(scan: Scan, given: Sequence[Point], model: Model) -> list[Lesion]:
    """The most suspicious first. Given points are all kept, and unscored where a sequence is missing."""
    check_inside(scan, given)
    searched = search(scan) if scan.is_complete else None
    points = list(given) or (found_points(searched) if searched else [])
    positions = [np.array(point.position) for point in points]
    places = [place_of(scan, point) for point in points]
    if searched is None or not points:
        return [Lesion(*pair, np.zeros(EMBEDDING)) for pair in zip(positions, places, strict=True)]
    scores, embeddings = model.run(LESION_FILE, lesion_inputs(scan, points))
    features = (embeddings - model.settings.embedding_mean) * EMBEDDING**0.5
    lesions = []
    for row in np.argsort(-scores, kind="stable")[: None if given else MAX_FOUND]:
        seen = all(volume.contains(positions[row]) for volume in scan.sequences.values())
        score = float(scores[row]) if seen and places[row]["zone"] != "outside" else None
        lesions.append(_measured(searched, positions[row], places[row], features[row], score))
    return sorted(lesions, key=lambda lesion: lesion.score is None)


def _measured(
    searched: Search, position: Array, place: dict[str, str], features: Array, score: float | None
) -> Lesion:
    grid, outline = searched.conspicuity, searched.outline(position)
    if not outline.any():
        index = tuple(grid.index(position).round().clip(0, np.array(outline.shape) - 1).astype(int))
        adc = float(searched.adc[index]) if grid.contains(position) and score is not None else None
        return Lesion(position, place, features, score, adc=adc)
    sections = (np.argwhere(plane) @ (grid.spacing[1:] * (1, 1j)) for plane in outline if plane.any())
    widest = max(np.abs(places[:, None] - places).max() for places in sections)
    return Lesion(
        position,
        place,
        features,
        score,
        outline=grid.holding(outline.astype(np.uint8)),
        size_mm=float(widest + grid.spacing[1]),
        volume_ml=float(outline.sum() * grid.voxel_ml),
        adc=float(np.median(searched.adc[outline])),
    )
