"""A study from a file for each sequence, told apart by their names."""

import re
from collections import defaultdict
from collections.abc import Sequence

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.mri.volume import Volume, geometric_mean
from analysis.io.mri.volume_files import read_volumes
from analysis.prostate.inputs import diffusion
from analysis.prostate.inputs.file_names import file_b_value, roles_of
from analysis.prostate.inputs.study import TITLES, Study

_B_VALUE = r"\d{1,5}(\.\d*)?([eE][-+]?0*\d)?"


def sequence_files(inputs: Sequence[InputFile]) -> dict[str, list[InputFile]]:
    """One file for each sequence that there is; for DWI, several if each is named after another b-value."""
    roles = roles_of([file.name for file in inputs])
    files = {role: own for role in TITLES if (own := [f for f in inputs if roles.get(f.name) == role])}
    for role, own in files.items():
        b_values = {file_b_value(file.name) for file in own} - {None} if role == "dwi" else set()
        if len(own) > max(1, len(b_values)):
            raise InputError(
                f"It and {own[0].name} are both named as {TITLES[role]}.",
                "Give one examination, with one file for each sequence.",
                file=own[1].name,
                code="several_studies",
            )
    if "t2" not in files:
        raise InputError(
            "There is no DICOM file, and no NIfTI, MHA or NRRD file with t2 in its name.",
            "Give a DICOM examination, or such files with t2, adc and dwi in their names.",
            code="no_t2",
        )
    return files


def read_volume_study(inputs: Sequence[InputFile]) -> Study:
    files = sequence_files(inputs)
    study = Study(one_volume(files["t2"][0]), origins={"t2": files["t2"][0].name})
    for file in files.get("adc", []):
        study.adc, study.origins["adc"] = diffusion.in_standard_unit(one_volume(file)), file.name
    by_b: dict[int, list[Volume]] = defaultdict(list)
    for file in files.get("dwi", []):
        images = read_volumes(file)
        if len(images) > 1:
            for b, image in zip(_b_values(inputs, file, len(images)), images, strict=True):
                by_b[b].append(image)
        elif (named := file_b_value(file.name)) is not None:
            by_b[named] += images
        else:
            study.dwi, study.origins["dwi"] = images[0], file.name
    if by_b:
        origin = ", ".join(file.name for file in files["dwi"])
        means = {b: same[0].holding(geometric_mean([one.data for one in same])) for b, same in by_b.items()}
        if study.adc is None:
            study.compute_adc(means, origin)
        study.take_dwi(means[max(means)], max(means), origin)
    return study


def one_volume(file: InputFile) -> Volume:
    volumes = read_volumes(file)
    if len(volumes) > 1:
        raise InputError("It holds several volumes.", "Give one.", file=file.name)
    return volumes[0]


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
