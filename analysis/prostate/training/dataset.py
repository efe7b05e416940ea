"""Examinations with biopsy results, and the examples that the networks learn from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from analysis.core.errors import InputError
from analysis.core.progress import OnFraction
from analysis.io.mri.volume import Array, Volume
from analysis.learn.inference import Network
from analysis.prostate.detection.candidates import search
from analysis.prostate.detection.lesions import check_inside, found_points, lesion_inputs
from analysis.prostate.inputs.points import Point
from analysis.prostate.inputs.study import Study
from analysis.prostate.segmentation.scan import Scan, prepare
from analysis.prostate.training.cross_validation import UNKNOWN, Examples


@dataclass(frozen=True)
class Mark:
    point: Point
    label: int  # 1, 0 or UNKNOWN
    is_listed: bool = True  # False for one that a reviewer added, which a new report would lack


def searched_marks(scan: Scan, outcome: int) -> list[Mark]:
    """In a man with cancer, the most conspicuous place is taken for it, and the others are unknown."""
    return [
        Mark(point, UNKNOWN if outcome and rank else outcome)
        for rank, point in enumerate(found_points(search(scan)))
    ]


@dataclass(frozen=True)
class Exam:
    name: str  # for messages: a line of the manifest, or a sample's id
    patient: str
    outcome: int | None  # None where it gives only zones
    study: Callable[[], Study]
    marks: Callable[[Scan, int], Sequence[Mark]] = searched_marks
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


@dataclass
class Dataset:
    lesions: list[Case] = field(default_factory=list)
    glands: list[Case] = field(default_factory=list)
    vendors: set[str] = field(default_factory=set)
    left_out: list[str] = field(default_factory=list)

    def add(self, exams: Sequence[Exam], segmenter: Network, progress: OnFraction) -> None:
        """An examination that cannot be read or judged is left out, with the cause."""
        has_patches = {case.patient for case in self.lesions}
        for number, exam in enumerate(exams):
            progress(number / len(exams))
            if exam.outcome is None:
                continue
            try:
                study = exam.study()
                scan = prepare(study, segmenter)
                if scan.obstacles:
                    raise InputError(f"The model cannot judge it: {'; '.join(scan.obstacles)}.")
                marks = [] if exam.patient in has_patches else exam.marks(scan, exam.outcome)
                check_inside(scan, [mark.point for mark in marks])
            except InputError as error:
                self.left_out.append(f"{exam.name} was left out. {error.message}")
                continue
            self.vendors.update(filter(None, [study.vendor]))
            # Stored patches name no examination, so they go by their patient.
            whose = exam.outcome, exam.patient, exam.patient if exam.patient in has_patches else exam.name
            self.glands.append(Case(scan.whole_gland().astype(np.float16), exam.outcome, *whose))
            for mark in marks:
                self.lesions.append(
                    Case(lesion_inputs(scan, [mark.point])[0], mark.label, *whose, mark.is_listed)
                )


def as_examples(cases: Sequence[Case]) -> Examples:
    return Examples(
        *(np.array([getattr(case, name) for case in cases]) for name in Case.__dataclass_fields__)
    )
