"""A training manifest: a row for each examination, or for each of its lesions."""

import re
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, gather_inputs
from analysis.io.nifti import read_nifti
from analysis.io.table import TableColumn, read_table
from analysis.io.volume import Array, Volume
from analysis.prostate.candidates import search
from analysis.prostate.declaration import ProstateParameters
from analysis.prostate.lesions import check_inside, lesion_inputs
from analysis.prostate.patches import PIXEL_MM, SIDE, model_input
from analysis.prostate.points import AXES, ZONE, Point, zone_named
from analysis.prostate.scan import prepare
from analysis.prostate.study import Study, read_study
from analysis.prostate.validation import Examples

COLUMNS = (
    TableColumn("files", str, ("file", "path", "paths", "study", "input", "inputs")),
    TableColumn("patient", str, ("subject", "subject code", "patient id"), blank_ok=True),
    TableColumn("significant", str, ("outcome", "label", "cspca"), blank_ok=True),
    *(replace(axis, required=False, blank_ok=True) for axis in AXES),
    ZONE,
    TableColumn("zones", str, ("zone mask", "zones mask"), required=False, blank_ok=True),
)
_ANSWERS = {
    **dict.fromkeys(("1", "1.0", "yes", "y", "true", "significant", "positive"), 1),
    **dict.fromkeys(("0", "0.0", "no", "n", "false", "not significant", "negative", "benign"), 0),
}


@dataclass
class Exam:
    manifest: InputFile
    line: int
    patient: str
    paths: list[Path]
    zones: Path | None
    outcomes: list[int]
    marks: list[tuple[Point, int]]

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(
                f"Line {self.line}: {error.message}", file=self.manifest.name, code=error.code
            ) from None

    def study(self) -> Study:
        with tempfile.TemporaryDirectory() as scratch:
            return read_study(gather_inputs(self.paths, Path(scratch)), ProstateParameters())

    def outlined(self) -> tuple[Volume, Volume]:
        assert self.zones
        with self.named_in_errors():
            t2 = self.study().t2.upright()
            zones = read_nifti(InputFile(self.zones, self.zones.name))[0].onto(t2, nearest=True)
            if set(np.unique(zones.data)) != {0, 1, 2}:
                raise InputError(
                    "The zone mask must lie on the T2, and hold 0, 1 (peripheral) and 2 (transition)."
                )
        return t2, zones


@dataclass(frozen=True)
class Gathered:
    lesions: Examples
    glands: Examples
    vendors: list[str]
    left_out: list[str]


def read_manifest(manifest: InputFile) -> list[Exam]:
    exams: dict[tuple[Path, ...], Exam] = {}
    for row in read_table(manifest, COLUMNS).iter_rows(named=True):
        folder, patient = manifest.path.parent, (row["patient"] or "").casefold()
        paths = [
            folder / n.strip().replace("\\", "/") for n in re.split(r"[;|\n]", row["files"]) if n.strip()
        ]
        zones = folder / row["zones"] if row.get("zones") else None
        fresh = Exam(manifest, row["line"], patient, paths, zones, [], [])
        with fresh.named_in_errors():
            if not paths or not all(path.exists() for path in [*paths, *filter(None, [zones])]):
                raise InputError(
                    "A file or folder that it names is not there.", "Give paths from the manifest's folder."
                )
            exam = exams.setdefault(tuple(sorted(path.resolve() for path in paths)), fresh)
            exam.zones = exam.zones or zones
            if exam.patient != patient:
                raise InputError(f"Line {exam.line} gives the same files to another patient.")
            if paths[0].suffix != ".npz":
                _add_row(exam, row)
    return list(exams.values())


def _add_row(exam: Exam, row: dict[str, Any]) -> None:
    position, answer = [row.get(axis) for axis in "xyz"], (row["significant"] or "").lower()
    if not exam.patient:
        raise InputError("It names no patient.", "Folds are made by patient, so give each a code.")
    if not answer and exam.zones:
        return
    if answer not in _ANSWERS:
        raise InputError(
            f"significant is {answer!r:.40}.", "Write 1 for grade group 2 or higher, and otherwise 0."
        )
    exam.outcomes.append(_ANSWERS[answer])
    if len(stated := [value for value in position if value is not None]) == 3:
        exam.marks.append(((stated, zone_named(row.get("zone"))), _ANSWERS[answer]))
    elif stated:
        raise InputError("It has only part of a position.", "Give x, y and z, or none.")


def gather(
    exams: list[Exam], segmenter: Callable[[Array], list[Array]], progress: Callable[[float], None]
) -> Gathered:
    """For a patient with no marked lesion, the most conspicuous place takes the examination's outcome."""
    rows: dict[str, list[tuple[Array, int, str, str]]] = defaultdict(list)
    vendors, left_out = set(), []
    for exam in exams:
        if exam.paths[0].suffix == ".npz":
            with exam.named_in_errors():
                rows["lesions"] += _stored_patches(exam.paths[0])
    marked = {row[2] for row in rows["lesions"]} | {exam.patient for exam in exams if exam.marks}
    for number, exam in enumerate(exams):
        progress(number / len(exams))
        if not exam.outcomes:
            continue
        with exam.named_in_errors():
            study = exam.study()
            scan = prepare(study, segmenter)
            check_inside(scan, [point for point, _ in exam.marks])
        if scan.obstacles:
            left_out.append(f"Line {exam.line} of the manifest was left out: {'; '.join(scan.obstacles)}.")
            continue
        vendors.add(study.vendor)
        outcome, marks, name = max(exam.outcomes), exam.marks, f"line {exam.line}"
        rows["glands"].append((scan.whole_gland().astype(np.float16), outcome, exam.patient, name))
        if exam.patient not in marked:
            marks = [((peak.tolist(), None), outcome) for peak in search(scan).peaks()[:1]]
        for point, label in marks:
            rows["lesions"].append((lesion_inputs(scan, [point])[0], label, exam.patient, name))
    lesions, glands = (
        Examples(*(np.array([row[column] for row in rows[kind]]) for column in range(4)))
        for kind in ("lesions", "glands")
    )
    return Gathered(lesions, glands, sorted(filter(None, vendors)), left_out)


def _stored_patches(path: Path) -> list[tuple[Array, int, str, str]]:
    try:
        with np.load(path) as stored:
            patches = np.stack([stored[role] for role in PIXEL_MM], axis=1)
            if (
                patches.shape[2:] != (SIDE, SIDE)
                or patches.dtype.kind != "f"
                or not np.isfinite(patches).all()
            ):
                raise ValueError
            columns = model_input(patches, stored["zone"]), stored["significant"], stored["patient"].tolist()
            return [
                (row, int(label == 1), str(p).casefold(), str(p))
                for row, label, p in zip(*columns, strict=True)
            ]
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        raise InputError(
            "It is not an archive of patches.",
            f"It needs t2, adc and dwi as floats (n, {SIDE}, {SIDE}), and patient, zone and significant.",
            file=path.name,
        ) from None
