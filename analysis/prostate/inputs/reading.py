"""An examination from the user's files, in whichever form they come."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from analysis.core.contract import Inspection
from analysis.core.dicom_names import is_dicom
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.mri.dicom_series import Series, read_series
from analysis.prostate.inputs.dicom_study import inspect_dicom_study, read_dicom_study
from analysis.prostate.inputs.file_names import GLAND, ZONES, is_volume, roles_of
from analysis.prostate.inputs.points import files_named
from analysis.prostate.inputs.study import OUTLINE, TITLES, Study
from analysis.prostate.inputs.volume_study import one_volume, read_volume_study, sequence_files
from analysis.prostate.notation import parse_outlines
from analysis.prostate.parameters import ProstateParameters

FIELD_MM = (10, 1000)  # a field outside this has its voxel size in another unit


def inspect_study(inputs: Sequence[InputFile], parameters: ProstateParameters) -> Inspection:
    if (series := remembered_series(tuple(inputs))) is not None:
        inspection = inspect_dicom_study(series, parameters)
    else:
        files = sequence_files(inputs)
        inspection = Inspection(sources={file.name: TITLES[role] for role in files for file in files[role]})
    if mask := _gland_mask(inputs, parameters.gland_mask):
        inspection.sources[mask.name] = "Mask of the gland"
    return inspection


def read_study(
    inputs: Sequence[InputFile], parameters: ProstateParameters, series: Sequence[Series] | None = None
) -> Study:
    """`series` spares reading the headers, where the caller has the `remembered_series` of these inputs."""
    series = series or _dicom_series(inputs)
    study = read_volume_study(inputs) if series is None else read_dicom_study(series, parameters)
    study.origins[OUTLINE] = "Drawn by the model"
    if mask := _gland_mask(inputs, parameters.gland_mask):
        study.gland_mask, study.origins[OUTLINE] = one_volume(mask), mask.name
    if outlines := parse_outlines(parameters.gland_outline or ""):
        study.gland_outlines = outlines
        study.origins[OUTLINE] += f"; redrawn by the user on {len(outlines)} of its slices"
    for role, volume in (("t2", study.t2), ("adc", study.adc), ("dwi", study.dwi)):
        if volume and not FIELD_MM[0] < max(volume.spacing * volume.data.shape) < FIELD_MM[1]:
            raise InputError(
                f"The {TITLES[role]} image's voxel size cannot be right: it is not the size of a pelvis.",
                "Export it again with its geometry.",
                code="no_geometry",
            )
    return study


def _gland_mask(inputs: Sequence[InputFile], typed: str | None) -> InputFile | None:
    volumes = [file for file in inputs if is_volume(file.name)]
    if typed and typed.lower() == "none":
        return None
    if typed:
        masks = files_named(volumes, typed)
    else:
        roles = roles_of([file.name for file in volumes])
        glands, zones = ([file for file in volumes if roles[file.name] == role] for role in (GLAND, ZONES))
        masks = glands or zones
    if len(masks) > 1 or (typed and not masks):
        raise InputError(
            "Several files could be the gland's mask."
            if masks
            else "No volume has the name given for the gland's mask.",
            "Name the one to use, or write none.",
            code="needs_input",
            choices={"gland_mask": [*(PurePosixPath(file.name).name for file in masks or volumes), "none"]},
        )
    return masks[0] if masks else None


@lru_cache(maxsize=1)
def remembered_series(inputs: tuple[InputFile, ...]) -> list[Series] | None:
    """For the upload form, which looks at the same files again and again. Their headers are slow to read."""
    return _dicom_series(inputs)


def _dicom_series(inputs: Sequence[InputFile]) -> list[Series] | None:
    """None where no file is DICOM."""
    files = [file for file in inputs if is_dicom(file.path)]
    return read_series(files) if files else None
