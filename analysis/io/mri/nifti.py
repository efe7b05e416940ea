"""NIfTI files, whose headers hold RAS coordinates and whose arrays start with the column."""

import zlib
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from analysis.core.inputs import InputFile
from analysis.io.mri.refusals import check_grid, no_orientation, refusal
from analysis.io.mri.volume import Volume

_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
_REVERSED = [2, 1, 0, 3]
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # the codes of metres and microns


def read_nifti(file: InputFile) -> list[Volume]:
    """One volume, or each of a 4D file's."""
    try:
        image: Any = nibabel.load(file.path, mmap=False)
        check_grid(file, image.shape, is_grey=image.get_data_dtype().kind in "iuf")
        data = np.nan_to_num(image.get_fdata(dtype=np.float32), posinf=0, neginf=0)
        affine = (_FLIP @ image.affine)[:, _REVERSED]
        affine[:3] *= _MM_PER_UNIT.get(int(image.header["xyzt_units"]) % 8, 1.0)
    except (ImageFileError, HeaderDataError, OSError, EOFError, ValueError, OverflowError, zlib.error):
        raise refusal(file, "It is damaged, cut off or not NIfTI.") from None
    stated = image.header["sform_code"] or image.header["qform_code"]
    if not stated or not np.isfinite(affine).all() or not np.linalg.det(affine):
        raise no_orientation(file)
    stack = data.reshape(*data.shape[:3], -1).T
    return [Volume(np.ascontiguousarray(volume), affine) for volume in stack]


def write_nifti(volume: Volume, path: Path) -> None:
    affine = _FLIP @ volume.affine[:, _REVERSED]
    image = nibabel.Nifti1Image(volume.data.T, affine)
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    nibabel.save(image, path)
