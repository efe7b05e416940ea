"""Files that hold a whole volume: NIfTI, MetaImage and NRRD."""

import math
import zlib
from collections.abc import Sequence

import nrrd
import numpy as np
from numpy.typing import ArrayLike

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.mri.nifti import read_nifti
from analysis.io.mri.refusals import check_grid, no_orientation, refusal
from analysis.io.mri.volume import Volume

MAX_HEADER_LINES = 10_000
_ELEMENT_TYPES = {
    "MET_CHAR": "i1", "MET_UCHAR": "u1", "MET_SHORT": "i2", "MET_USHORT": "u2", "MET_INT": "i4",
    "MET_UINT": "u4", "MET_LONG": "i4", "MET_ULONG": "u4", "MET_LONG_LONG": "i8", "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4", "MET_DOUBLE": "f8",
}  # fmt: skip
_SIGNS_TO_LPS = {
    **dict.fromkeys(("left-posterior-superior", "lps"), (1, 1, 1)),
    **dict.fromkeys(("right-anterior-superior", "ras"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (1, -1, 1)),
}
_DETACHED = "Its voxels are in another file."


def read_volumes(file: InputFile) -> list[Volume]:
    """One volume, or each of a 4D NIfTI file's."""
    if file.suffix not in (".mha", ".nrrd"):
        return read_nifti(file)
    try:
        return [_read_mha(file) if file.suffix == ".mha" else _read_nrrd(file)]
    except (nrrd.NRRDError, KeyError, ValueError, IndexError, StopIteration, OSError, EOFError, zlib.error):
        raise refusal(file, f"It is damaged, cut off or not {file.suffix[1:].upper()}.") from None


def _read_mha(file: InputFile) -> Volume:
    header: dict[str, str] = {}
    with file.path.open("rb") as stream:
        for _ in range(MAX_HEADER_LINES):
            key, _equals, value = stream.readline(100_000).decode("latin-1").partition("=")
            header[key.strip()] = value.strip()
            if "ElementDataFile" in header:
                break

        def stated(*synonyms: str) -> str:
            return next((header[name].lower() for name in synonyms if name in header), "")

        if header["ElementDataFile"].upper() != "LOCAL":
            raise refusal(file, _DETACHED)
        size = [int(word) for word in header["DimSize"].split()]
        _check_size(file, size, channels=int(stated("ElementNumberOfChannels") or 1))
        order = ">" if stated("BinaryDataByteOrderMSB", "ElementByteOrderMSB") == "true" else "<"
        kind = np.dtype(order + _ELEMENT_TYPES[header["ElementType"]])
        content = stream.read()
    if stated("CompressedData") == "true":
        content = zlib.decompressobj().decompress(content, math.prod(size) * kind.itemsize)
    data = np.frombuffer(content, kind, math.prod(size)).reshape(size[::-1])
    cosines, spacing, origin = (
        np.array(stated(*names).split(), float)
        for names in (
            ("TransformMatrix", "Rotation", "Orientation"),
            ("ElementSpacing", "ElementSize"),
            ("Offset", "Position", "Origin"),
        )
    )
    if cosines.size != 9 or spacing.size != 3 or origin.size != 3:
        raise no_orientation(file)
    return _volume(file, data, cosines.reshape(3, 3) * spacing[:, None], origin)


def _read_nrrd(file: InputFile) -> Volume:
    with file.path.open("rb") as stream:
        header = nrrd.read_header(stream)
        if "data file" in header or "datafile" in header:  # which could name any path
            raise refusal(file, _DETACHED)
        _check_size(file, header["sizes"].tolist())
        signs = _SIGNS_TO_LPS.get(header.get("space", "").lower())
        if signs is None or "space directions" not in header or "space origin" not in header:
            raise no_orientation(file)
        data = nrrd.read_data(header, stream, index_order="C")
    return _volume(file, data, np.multiply(header["space directions"], signs), header["space origin"] * signs)


def _check_size(file: InputFile, size: Sequence[int], channels: int = 1) -> None:
    check_grid(file, size)
    if len(size) > 3 or channels > 1:
        raise InputError("It holds several volumes.", "Save each in a file of its own.", file=file.name)


def _volume(file: InputFile, data: Array, steps: Array, origin: ArrayLike) -> Volume:
    """`steps` has a row of LPS mm for a column's step, then a row's, then a slice's."""
    affine = np.eye(4)
    affine[:3] = np.column_stack([*steps[::-1], origin])
    if not np.isfinite(affine).all() or not np.linalg.det(affine):
        raise no_orientation(file)
    return Volume(np.nan_to_num(data.astype(np.float32), posinf=0, neginf=0), affine)
