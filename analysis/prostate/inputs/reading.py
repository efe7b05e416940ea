"""An examination from the user's files, in whichever form they come."""

from collections.abc import Sequence

from analysis.core.contract import Inspection
from analysis.core.dicom_names import is_dicom
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.prostate.inputs.dicom_study import inspect_dicom_study, read_dicom_study
from analysis.prostate.inputs.study import TITLES, Study
from analysis.prostate.inputs.volume_study import read_volume_study, sequence_files
from analysis.prostate.parameters import ProstateParameters

FIELD_MM = (10, 1000)  # a field outside this has its voxel size in another unit


def inspect_study(inputs: Sequence[InputFile], parameters: ProstateParameters) -> Inspection:
    if dicom := _dicom_files(inputs):
        return inspect_dicom_study(dicom, parameters)
    return Inspection(
        sources={f.name: f"NIfTI, {TITLES[role]}" for role, f in sequence_files(inputs).items()}
    )


def read_study(inputs: Sequence[InputFile], parameters: ProstateParameters) -> Study:
    dicom = _dicom_files(inputs)
    study = read_dicom_study(dicom, parameters) if dicom else read_volume_study(inputs)
    for role, volume in (("t2", study.t2), ("adc", study.adc), ("dwi", study.dwi)):
        if volume and not FIELD_MM[0] < max(volume.spacing * volume.data.shape) < FIELD_MM[1]:
            raise InputError(
                f"The {TITLES[role]} image's voxel size cannot be right: it is not the size of a pelvis.",
                "Export it again with its geometry.",
                code="no_geometry",
            )
    return study


def _dicom_files(inputs: Sequence[InputFile]) -> list[InputFile]:
    return [file for file in inputs if is_dicom(file.path)]
