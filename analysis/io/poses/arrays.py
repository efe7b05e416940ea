"""NumPy's files, read by their header first, so that none is unpickled or larger than it may be."""

import math
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Collection
from typing import IO

import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.poses.poses import check_size, damaged

_FAULTS = (
    ValueError,
    TypeError,
    OSError,
    EOFError,
    SyntaxError,
    RuntimeError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def pickled(name: str) -> InputError:
    return InputError(
        "It is a Python pickle, which could run any code when opened, so it is never read.",
        "Export the tracks as H5 or CSV. For idtracker.ai, set its trajectories_formats to h5 or csv.",
        file=name,
        code="pickled_file",
    )


def read_npy(file: InputFile) -> Array:
    try:
        with file.path.open("rb") as stream:
            return _array(file.name, stream)
    except _FAULTS:
        raise damaged(file.name) from None


def read_npz(file: InputFile, wanted: Collection[str]) -> dict[str, Array]:
    """Those of the `wanted` arrays that it holds."""
    arrays = {}
    try:
        with zipfile.ZipFile(file.path) as zipped:
            for member in zipped.namelist():
                if (key := member.removesuffix(".npy")) in wanted:
                    with zipped.open(member) as stream:
                        arrays[key] = _array(file.name, stream)
    except _FAULTS:
        raise damaged(file.name) from None
    return arrays


def _array(name: str, stream: IO[bytes]) -> Array:
    layout = np.lib.format
    read_header = (
        layout.read_array_header_1_0 if layout.read_magic(stream)[0] == 1 else layout.read_array_header_2_0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of headers that Python 2 wrote
        shape, fortran_order, dtype = read_header(stream)
    if dtype.hasobject:
        raise pickled(name)
    if dtype.kind not in "fiub" or min(shape, default=0) < 0:
        raise ValueError("not an array of numbers")
    check_size(name, math.prod(shape) // 2, 1)
    values = np.frombuffer(stream.read(math.prod(shape) * dtype.itemsize), dtype)
    with np.errstate(invalid="ignore"):
        return values.reshape(shape, order="F" if fortran_order else "C").astype(np.float64)
