"""What search and a lab's model see of each cell."""

from collections.abc import Sequence

import numpy as np

from analysis.core.arrays import Singles
from analysis.motility.cells.measuring import Cell
from analysis.motility.detection.detector import EMBEDDING_SIZE
from analysis.motility.experts.voting import EXPERTS
from analysis.motility.labels import GRADES

_MOTION_FEATURES = 14
_APPEARANCE_WEIGHT = 0.2
FEATURE_COUNT = _MOTION_FEATURES + len(GRADES) + EMBEDDING_SIZE


def feature_matrix(cells: Sequence[Cell]) -> Singles:
    """(cells, FEATURE_COUNT)"""
    return np.array([_features(cell) for cell in cells], np.float32).reshape(-1, FEATURE_COUNT)


def _features(cell: Cell) -> Singles:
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
