"""What search and a lab's model see of each cell."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.core.contract import Relabel
from analysis.motility.cells.measuring import Cell
from analysis.motility.detection.detector import EMBEDDING_SIZE
from analysis.motility.experts.voting import EXPERTS
from analysis.motility.labels import GRADES, MOTILE, PROGRESSIVE

_MOTION_FEATURES = 14
_APPEARANCE_WEIGHT = 0.2
FEATURE_COUNT = _MOTION_FEATURES + len(GRADES) + EMBEDDING_SIZE


def feature_matrix(cells: Sequence[Cell]) -> NDArray[np.float32]:
    """(cells, FEATURE_COUNT)"""
    return np.array([_features(cell) for cell in cells], np.float32).reshape(-1, FEATURE_COUNT)


def regrade(cells: Sequence[Cell], features: NDArray[np.float32], relabel: Relabel) -> int:
    """Apply what a lab's model learned from corrections, and count the grades that it changes.

    What was measured stays: a cell whose head stays still keeps its grade, and one that makes progress
    is never immotile.
    """
    moving = [n for n, cell in enumerate(cells) if cell.grade in MOTILE and not cell.still]
    if not moving:
        return 0
    labels = np.array([cells[n].grade for n in moving])
    confidences = np.array([cells[n].confidence for n in moving])
    changed = 0
    for n, label, confidence in zip(moving, *relabel(features[moving], labels, confidences), strict=True):
        if label != "d" or cells[n].grade not in PROGRESSIVE:
            changed += label != cells[n].grade
            cells[n].grade, cells[n].confidence = str(label), float(confidence)
    return int(changed)


def _features(cell: Cell) -> NDArray[np.float32]:
    """How it moves, the grade that gave it, and how it looks, each about 0 ± 1."""
    motion = np.zeros(_MOTION_FEATURES)
    if m := cell.motion:
        speeds = (np.log1p([m.vcl, m.vap, m.vsl, m.progress]) - [3.0, 2.3, 2.0, 2.0]) / 1.3
        ratios = (np.array([m.lin, m.straightness, m.wob]) - 0.45) / 0.35
        beat = [np.log1p(m.alh) - 0.9, m.bcf / 10 - 1, m.mad / 50 - 1, min(m.turning, 3) * m.steadiness]
        anomaly_scores = (
            np.minimum(cell.vote.anomaly_scores, 3) - 0.6 if cell.vote else np.zeros(len(EXPERTS))
        )
        motion = np.concatenate([speeds, ratios, beat, anomaly_scores])
    grade = [1.5 * ((cell.grade == value) - 0.25) for value in GRADES]
    looks = np.zeros(EMBEDDING_SIZE) if cell.track.embedding is None else cell.track.embedding
    return np.concatenate([motion, grade, _APPEARANCE_WEIGHT * looks], dtype=np.float32)
