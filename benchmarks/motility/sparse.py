"""Crops with few sperm or none, by detectors that never saw the donor."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from analysis.motility.cells.measuring import measure_cells
from analysis.motility.model import load_detector
from analysis.motility.report.gathering import source_facts
from analysis.motility.report.quality import why_unreadable
from analysis.motility.tracking.field import track_field
from benchmarks.motility.detection import VISEM, VISEM_PARAMETERS
from benchmarks.motility.models import STARTER
from benchmarks.publishing import publish_table
from tests.support import motility as data

WIDTH, HEIGHT, FRAMES = 213, 160, 98  # a ninth of the field, for 2 s
STARTS = (0, 294)
MAX_IN_VIEW = 5


def counts(donor: int) -> Iterator[tuple[float, float | None]]:
    """For each sparse crop, the mean number in view by the labels and by us; None where withheld."""
    detector, truth = load_detector(STARTER.without(donor)), data.visem_truth(donor)
    for start in STARTS:
        frames = list(islice(data.visem_video(donor).frames(), start, start + FRAMES))
        places = truth[(truth[:, 0] >= start) & (truth[:, 0] < start + FRAMES), 2:]
        for column, row in np.ndindex(3, 3):
            labelled = (places // (WIDTH, HEIGHT) == (column, row)).all(axis=1).sum() / FRAMES
            if labelled <= MAX_IN_VIEW:
                crops = [frame[row * HEIGHT :, column * WIDTH :][:HEIGHT, :WIDTH].copy() for frame in frames]
                recording = track_field(data.InMemory(crops), detector, VISEM)
                cells = measure_cells([recording], VISEM_PARAMETERS, None)
                found = sum(cell.frames for cell in cells) / FRAMES
                withheld = why_unreadable(source_facts(recording, cells), found, VISEM_PARAMETERS)
                yield float(labelled), None if withheld else found


def run() -> None:
    rows = []
    for donor in data.DONORS:
        crops = list(counts(donor))
        errors = np.array([found - labelled for labelled, found in crops if found is not None])
        within = f"{(np.abs(errors) <= 1).sum()} of {len(errors)}"
        rows.append([donor, within, f"{errors.min():+.1f} to {errors.max():+.1f}", len(crops) - len(errors)])
    publish_table("motility/sparse", ["Donor", "Within 1", "Error", "Withheld"], rows)
