"""A training manifest: a row for each examination, or for each of its lesions."""

import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, gather_inputs
from analysis.io.mri.volume import Volume
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.manifest import names_in, on_line, paths_in
from analysis.io.tables.splits import SPLIT, Split, Splits, subject_key
from analysis.io.tables.table import read_table
from analysis.prostate.detection.context import CONTEXT
from analysis.prostate.detection.patches import PIXEL_MM, SIDE, model_input
from analysis.prostate.inputs.points import AXES, ZONE, Point, zone_named
from analysis.prostate.inputs.reading import read_study
from analysis.prostate.inputs.study import Study
from analysis.prostate.inputs.volume_study import one_volume
from analysis.prostate.parameters import ProstateParameters
from analysis.prostate.training.dataset import Case, Exam, Mark, searched_marks
from analysis.prostate.training.outcomes import HOW_TO_WRITE, read_outcomes

COLUMNS = (
    TableColumn("files", str, ("file", "path", "paths", "study", "input", "inputs")),
    TableColumn("patient", str, ("subject", "subject code", "patient id"), blank_ok=True),
    TableColumn("significant", str, ("outcome", "biopsy", "label", "cspca"), blank_ok=True),
    *(replace(axis, required=False) for axis in AXES),
    ZONE,
    SPLIT,
    TableColumn("zones", str, ("zone mask", "zones mask"), required=False, blank_ok=True),
    TableColumn("lesions", str, ("lesion mask", "lesions mask"), required=False, blank_ok=True),
)

Row = dict[str, Any]


@dataclass(frozen=True)
class Manifest:
    exams: list[Exam]
    patches: dict[Split, list[Case]]  # the lesions of any archives of patches that it names


def read_manifest(manifest: InputFile) -> Manifest:
    rows = read_table(manifest, COLUMNS).to_dicts()
    answers = read_outcomes(row["significant"] for row in rows if row["significant"])
    groups: dict[tuple[Path, ...], list[Row]] = {}
    patches: dict[Split, list[Case]] = {"train": [], "test": []}
    splits = Splits("patient")
    for row in rows:
        with on_line(manifest, row["line"]):
            paths = _paths(manifest, row["files"])
            if paths[0].suffix.lower() == ".npz":
                for case in _stored_patches(paths[0]):
                    patches[splits.add(row.get("split"), case.patient, [])].append(case)
                continue
            for mask in ("zones", "lesions"):
                row[mask] = row.get(mask) and _paths(manifest, row[mask])[0]
            row["split"] = splits.add(row.get("split"), row["patient"], paths)
            row["patient"], row["outcome"] = subject_key(row["patient"]), answers.get(row["significant"])
            _check(row)
            groups.setdefault(paths, []).append(row)
    return Manifest([_exam(manifest, paths, group) for paths, group in groups.items()], patches)


def _paths(manifest: InputFile, cell: str) -> tuple[Path, ...]:
    if not names_in(cell):
        raise InputError("It names no file or folder.")
    return tuple(sorted(path.resolve() for path in paths_in(manifest, cell)))


def _check(row: Row) -> None:
    if not row["patient"]:
        raise InputError("It names no patient.", "Folds are made by patient, so give each a code.")
    if row["outcome"] is None and (row["significant"] or not row["zones"]):
        raise InputError(
            f"significant is {row['significant'] or ''!r:.40}.", f"{HOW_TO_WRITE} 1 and 0 do too."
        )
    if len({row.get(axis) is None for axis in "xyz"}) > 1:
        raise InputError("It has only part of a position.", "Give x, y and z, or none.")


def _exam(manifest: InputFile, paths: Sequence[Path], rows: Sequence[Row]) -> Exam:
    known = [row for row in rows if row["outcome"] is not None]
    marks = [
        Mark(
            Point([row[axis] for axis in "xyz"], zone_named(row.get("zone"))), row["outcome"], is_listed=False
        )
        for row in known
        if row.get("x") is not None
    ]
    outcome = max((row["outcome"] for row in known), default=None)
    mask = next((row["lesions"] for row in rows if row["lesions"]), None)
    return Exam(
        name=f"Line {rows[0]['line']} of the manifest",
        patient=rows[0]["patient"],
        outcome=outcome,
        study=partial(_study, paths),
        marks=lambda scan, searched: searched_marks(searched, outcome or 0, marks, mask and _mask(mask)),
        zones=next((partial(_outlined, manifest, paths, row) for row in rows if row["zones"]), None),
        is_test=rows[0]["split"] == "test",
    )


def _study(paths: Sequence[Path]) -> Study:
    with tempfile.TemporaryDirectory() as scratch:
        return read_study(gather_inputs(paths, Path(scratch)), ProstateParameters(gland_mask="none"))


def _mask(path: Path) -> Volume:
    return one_volume(InputFile(path, path.name))


def _outlined(manifest: InputFile, paths: Sequence[Path], row: Row) -> tuple[Volume, Volume]:
    with on_line(manifest, row["line"]):
        t2 = _study(paths).t2.upright()
        zones = _mask(row["zones"]).onto(t2, nearest=True)
        if set(np.unique(zones.data)) != {0, 1, 2}:
            raise InputError(
                "The zone mask must lie on the T2, and hold 0, 1 (peripheral) and 2 (transition)."
            )
    return t2, zones


def _stored_patches(path: Path) -> list[Case]:
    """The search's candidates among them are of a few slices, so they teach, but judge no patient."""
    try:
        with np.load(path) as stored:
            patches = np.stack([stored[role] for role in PIXEL_MM], axis=1)
            if (
                patches.shape[2:] != (SIDE, SIDE)
                or patches.dtype.kind != "f"
                or not np.isfinite(patches).all()
            ):
                raise ValueError
            context = np.column_stack([stored.get(name, np.full(len(patches), np.nan)) for name in CONTEXT])
            inputs = model_input(patches, stored["zone"], context)
            labels, found = (
                (stored["significant"] == 1).astype(int),
                stored.get("found", np.zeros(len(patches))),
            )
            patients = np.array([subject_key(code) for code in stored["patient"].astype(str)])
            return [
                Case(
                    row,
                    label,
                    labels[patients == patient].max(),
                    patient,
                    patient,
                    not is_found,
                    bool(is_found),
                )
                for row, label, patient, is_found in zip(inputs, labels, patients, found, strict=True)
            ]
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        raise InputError(
            "It is not an archive of patches.",
            f"It needs t2, adc and dwi as floats (n, {SIDE}, {SIDE}), and patient, zone and significant.",
            file=path.name,
        ) from None
