"""One examination's three sequences, from DICOM or NIfTI."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from analysis.core.dicom_names import is_dicom
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import QualityWarning
from analysis.io.mri.nifti import read_nifti
from analysis.io.mri.volume import Array, Volume, geometric_mean
from analysis.prostate.inputs import diffusion
from analysis.prostate.parameters import ProstateParameters

if TYPE_CHECKING:
    from analysis.io.mri.dicom_series import Stack

NIFTI_SUFFIXES = (".nii", ".nii.gz")
TITLES = {"t2": "T2", "adc": "ADC", "dwi": "DWI"}
# The first that matches a name wins, since an ADC map is often named after its DWI.
_NAMES = {
    "mask": r"(?<![a-z])(mask|seg|segmentation|labels?|gland|zones|lesions?|cor|coronal|sag|sagittal)"
    r"(?![a-z])",
    "adc": r"(?<!e)adc",
    "dwi": r"dwi|hbv|diff|bval",
    "t2": r"(?<![a-z])t2|(ax|axial|tra|tse|fse)t2",
}
_B_VALUE = r"\d{1,5}(\.\d*)?([eE][-+]?0*\d)?"
MAX_FIELD_MM = 1000


@dataclass
class Study:
    t2: Volume  # as stored, so that masks can be written on its grid
    adc: Volume | None = None  # in 1e-6 mm²/s
    dwi: Volume | None = None  # at a high b-value
    origins: dict[str, str] = field(default_factory=dict)  # sequence -> where it came from, in words
    warnings: list[QualityWarning] = field(default_factory=list)
    series: dict[str, str] = field(default_factory=dict)  # every series of a DICOM study, in words
    vendor: str | None = None
    t2_series: int | None = None
    t2_stack: Stack | None = field(default=None, repr=False)
    patient_id: str = field(default="", repr=False)

    def image_number(self, position: Array) -> int | None:
        """Of the T2 slice at a position: as a PACS shows it or, in NIfTI, counted from 1."""
        axis = int(np.abs(self.t2.affine[2, :3] / self.t2.spacing).argmax()) if self.t2_stack is None else 0
        index = int(np.clip(round(self.t2.index(position)[axis]), 0, self.t2.data.shape[axis] - 1))
        if self.t2_stack is None:
            return index + 1
        return next((frame.number for frame in self.t2_stack.slices[index]), None)

    def warn(self, code: str, message: str) -> None:
        self.warnings.append(QualityWarning(code=code, message=message))

    def compute_adc(self, images: Mapping[int, Volume], origin: str) -> None:
        if fitted := diffusion.b_values_for_adc(list(images)):
            self.adc = diffusion.fit_adc(images)
            self.origins["adc"] = f"Computed from {origin}, b = {', '.join(map(str, fitted))}"

    def take_dwi(self, image: Volume, b: int, origin: str) -> None:
        if b >= diffusion.HIGH_B:
            self.dwi, self.origins["dwi"] = image, f"From {origin}, b = {b}"
        elif self.adc is not None:
            self.dwi = diffusion.at_high_b(image, b, self.adc)
            self.origins["dwi"] = f"Computed for b = {diffusion.HIGH_B} from {origin}, b = {b}, and ADC"


def read_study(inputs: Sequence[InputFile], parameters: ProstateParameters) -> Study:
    if dicom := dicom_files(inputs):
        from analysis.prostate.inputs.dicom_study import read_dicom_study

        study = read_dicom_study(dicom, parameters)
    else:
        study = _read_nifti_study(inputs)
    for role, volume in (("t2", study.t2), ("adc", study.adc), ("dwi", study.dwi)):
        if volume and not 10 < max(volume.spacing * volume.data.shape) < MAX_FIELD_MM:
            raise InputError(
                f"The {TITLES[role]} image's voxel size cannot be right: it is not the size of a pelvis.",
                "Export it again with its geometry.",
                code="no_geometry",
            )
    return study


def dicom_files(inputs: Sequence[InputFile]) -> list[InputFile]:
    return [file for file in inputs if is_dicom(file.path)]


def nifti_files(inputs: Sequence[InputFile]) -> dict[str, InputFile]:
    files: dict[str, InputFile] = {}
    names = {f: PurePosixPath(f.name).name.lower() for f in inputs if f.name.lower().endswith(NIFTI_SUFFIXES)}
    # "patient2_t1" holds t2 too, so letters may come before it only where no name has it as a word.
    patterns = _NAMES if any(re.search(_NAMES["t2"], n) for n in names.values()) else _NAMES | {"t2": "t2"}
    for file, name in names.items():
        role = next((role for role, pattern in patterns.items() if re.search(pattern, name)), "mask")
        if role != "mask":
            if role in files:
                raise InputError(
                    f"It and {files[role].name} are both named as {TITLES[role]}.",
                    "Give one examination, with one file for each sequence.",
                    file=file.name,
                    code="several_studies",
                )
            files[role] = file
    if "t2" not in files:
        raise InputError(
            "There is no DICOM file, and no NIfTI file with t2 in its name.",
            "Give a DICOM examination, or NIfTI files with t2, adc and dwi in their names.",
            code="no_t2",
        )
    return files


def _read_nifti_study(inputs: Sequence[InputFile]) -> Study:
    files = nifti_files(inputs)
    volumes = {role: read_nifti(file) for role, file in files.items()}
    for role in volumes.keys() - {"dwi"}:
        if len(volumes[role]) > 1:
            raise InputError("It holds several volumes.", "Give one.", file=files[role].name)
    study = Study(volumes["t2"][0], origins={role: file.name for role, file in files.items()})
    if "adc" in volumes:
        study.adc = diffusion.in_standard_unit(volumes["adc"][0])
    if len(images := volumes.get("dwi", [])) == 1:
        study.dwi = images[0]
    elif images:
        del study.origins["dwi"]
        by_b: dict[int, list[Volume]] = {}
        for b, image in zip(_b_values(inputs, files["dwi"], len(images)), images, strict=True):
            by_b.setdefault(b, []).append(image)
        means = {b: same[0].holding(geometric_mean([one.data for one in same])) for b, same in by_b.items()}
        if study.adc is None:
            study.compute_adc(means, files["dwi"].name)
        study.take_dwi(means[max(means)], max(means), files["dwi"].name)
    return study


def _b_values(inputs: Sequence[InputFile], dwi: InputFile, count: int) -> list[int]:
    lists = [file for file in inputs if file.suffix in (".bval", ".bvals")]
    words = lists[0].path.read_text("utf-8-sig", "replace").replace(",", " ").split() if lists else []
    if len(lists) != 1 or len(words) != count or not all(re.fullmatch(_B_VALUE, w) for w in words):
        raise InputError(
            f"It holds {count} volumes, and no one .bval file lists their {count} b-values.",
            "Add that file, or give the high b-value volume alone.",
            file=dwi.name,
        )
    return [round(float(word)) for word in words]
