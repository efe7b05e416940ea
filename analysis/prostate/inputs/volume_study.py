"""A study from a file for each sequence, told apart by their names."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.mri.nifti import read_nifti
from analysis.io.mri.volume import Volume, geometric_mean
from analysis.prostate.inputs import diffusion
from analysis.prostate.inputs.study import TITLES, Study

NIFTI_SUFFIXES = (".nii", ".nii.gz")
# The first that matches a name wins, since an ADC map is often named after its DWI.
_NAMES = {
    "mask": r"(?<![a-z])(mask|seg|segmentation|labels?|gland|zones|lesions?|cor|coronal|sag|sagittal)"
    r"(?![a-z])",
    "adc": r"(?<!e)adc",
    "dwi": r"dwi|hbv|diff|bval",
    "t2": r"(?<![a-z])t2|(ax|axial|tra|tse|fse)t2",
}
_B_VALUE = r"\d{1,5}(\.\d*)?([eE][-+]?0*\d)?"


def sequence_files(inputs: Sequence[InputFile]) -> dict[str, InputFile]:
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


def read_volume_study(inputs: Sequence[InputFile]) -> Study:
    files = sequence_files(inputs)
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
