"""From tracks to graded cells, by the measurements and then by what a lab's model learned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import Singles
from analysis.core.contract import Relabel
from analysis.motility.cells.features import feature_matrix
from analysis.motility.cells.measuring import Cell, measure_cells
from analysis.motility.experts.voting import Experts
from analysis.motility.labels import MOTILE, PROGRESSIVE
from analysis.motility.parameters import MotilityParameters
from analysis.motility.tracking.tracks import Recording


class Assessed(NamedTuple):
    cells: list[Cell]
    features: Singles  # a row for each cell
    regraded: int  # cells whose grade the lab's model changed


def assess(
    recordings: Sequence[Recording], parameters: MotilityParameters, experts: Experts, relabel: Relabel
) -> Assessed:
    cells = measure_cells(recordings, parameters, experts)
    features = feature_matrix(cells)
    return Assessed(cells, features, _regrade(cells, features, relabel))


def _regrade(cells: Sequence[Cell], features: Singles, relabel: Relabel) -> int:
    """What was measured stays: a still head keeps its grade, and a cell that advances is never immotile."""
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
