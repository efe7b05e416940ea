"""Examinations with biopsy results, and the examples that the networks learn from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.progress import OnFraction
from analysis.io.mri.volume import Volume
from analysis.learn.inference import Network
from analysis.prostate.detection.candidates import Search, search
from analysis.prostate.detection.lesions import check_inside, found_points, lesion_inputs
from analysis.prostate.inputs.points import Point
from analysis.prostate.inputs.study import Study
from analysis.prostate.preprocessing.scan import Scan, prepare
from analysis.prostate.training.cross_validation import UNKNOWN, Examples

MASK_HIT_MM, POINT_HIT_MM = 5, 8  # a candidate this near to a cancer's mask or biopsied point is that cancer
UNSURE_MM = 5  # and this much further, it may be


@dataclass(frozen=True)
class Mark:
    point: Point
    label: int  # 1, 0 or UNKNOWN
    is_listed: bool = True  # False for one that a new report would lack


def searched_marks(
    searched: Search, outcome: int, biopsied: Sequence[Mark] = (), cancer: Volume | None = None
) -> list[Mark]:
    """What the search finds, its false candidates included, labelled by where the man's cancer lies.

    Where that is not known, the most conspicuous place is taken for it, and the others are unknown.
    """
    points = found_points(searched)
    targets = [(np.array([mark.point.position]), POINT_HIT_MM) for mark in biopsied if mark.label == 1]
    if outcome and cancer and cancer.data.any():
        targets.append((cancer.position(np.argwhere(cancer.data > 0)), MASK_HIT_MM))
    if not targets:
        labels = [UNKNOWN if outcome and rank else outcome for rank in range(len(points))]
    else:
        gaps = [
            min(np.linalg.norm(places - point.position, axis=1).min() - reach for places, reach in targets)
            for point in points
        ]
        labels = [1 if gap <= 0 else UNKNOWN if gap <= UNSURE_MM else 0 for gap in gaps]
    return [*map(Mark, points, labels), *biopsied]


@dataclass(frozen=True)
class Exam:
    name: str  # for messages: a line of the manifest, or a sample's id
    patient: str
    outcome: int | None  # None where it gives only zones
    study: Callable[[], Study]
    marks: Callable[[Scan, Search], Sequence[Mark]]
    zones: Callable[[], tuple[Volume, Volume]] | None = None  # the upright T2, and its mask
    is_test: bool = False  # scored, and never fitted


@dataclass(frozen=True)
class Case:
    """A row of `Examples`."""

    input: Array
    label: int
    outcome: int
    patient: str
    exam: str
    is_listed: bool = True
    is_found: bool = False


@dataclass
class Dataset:
    lesions: list[Case] = field(default_factory=list)
    glands: list[Case] = field(default_factory=list)
    vendors: set[str] = field(default_factory=set)
    left_out: list[str] = field(default_factory=list)

    def add(self, exams: Sequence[Exam], segmenter: Network, progress: OnFraction) -> None:
        """An examination that cannot be read or judged is left out, with the cause."""
        for number, exam in enumerate(exams):
            progress(number / len(exams))
            if exam.outcome is None:
                continue
            try:
                study = exam.study()
                scan = prepare(study, segmenter)
                if scan.obstacles:
                    raise InputError(f"The model cannot judge it: {'; '.join(scan.obstacles)}.")
                searched = search(scan)
                marks = exam.marks(scan, searched)
                check_inside(scan, [mark.point for mark in marks])
            except InputError as error:
                self.left_out.append(f"{exam.name} was left out. {error.message}")
                continue
            self.vendors.update(filter(None, [study.vendor]))
            whose = exam.outcome, exam.patient, exam.name
            self.glands.append(Case(scan.whole_gland().astype(np.float16), exam.outcome, *whose))
            rows = lesion_inputs(scan, searched, [mark.point for mark in marks])
            for row, mark in zip(rows, marks, strict=True):
                self.lesions.append(Case(row, mark.label, *whose, mark.is_listed, mark.point.is_found))
        # A man's stored patches still teach, but his probability is by the search where it could be run.
        whole, names = {case.patient for case in self.glands}, {case.exam for case in self.glands}
        self.lesions = [
            replace(case, is_listed=False) if case.patient in whole and case.exam not in names else case
            for case in self.lesions
        ]


def as_examples(cases: Sequence[Case]) -> Examples:
    return Examples(
        *(np.array([getattr(case, name) for case in cases]) for name in Case.__dataclass_fields__)
    )
