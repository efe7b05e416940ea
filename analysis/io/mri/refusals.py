"""What any file of a volume can be refused for."""

import math
from collections.abc import Sequence

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.mri.volume import MAX_VOXELS


def refusal(file: InputFile, cause: str, code: str = "unreadable_file") -> InputError:
    return InputError(cause, "Convert it from DICOM again, or give the DICOM.", file=file.name, code=code)


def no_orientation(file: InputFile) -> InputError:
    return refusal(file, "Its header has no orientation, so left cannot be told from right.", "no_geometry")


def check_grid(file: InputFile, size: Sequence[int], is_grey: bool = True) -> None:
    if math.prod(size) > MAX_VOXELS:
        raise refusal(file, f"It has over {MAX_VOXELS:,} voxels.", "too_large")
    if len(size) < 3 or min(size[:3]) < 2 or min(size) < 1 or not is_grey:
        raise refusal(file, "It is not a 3D grey image.")
