import zlib
from contextlib import suppress

import nrrd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.mri.volume_files import read_volumes

VOXELS = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
# Columns step 0.5 mm backwards, rows 2 mm to the right, and slices 3 mm up.
LAST_VOXEL = (10 - 2 * 2, 20 + 3 * 0.5, 30 + 3)


def mha(path, content=None, **stated):
    header = {
        "ObjectType": "Image", "NDims": 3, "TransformMatrix": "0 1 0 -1 0 0 0 0 1", "Offset": "10 20 30",
        "ElementSpacing": "0.5 2 3", "DimSize": "4 3 2", "ElementType": "MET_SHORT",
    } | stated  # fmt: skip
    header["ElementDataFile"] = header.pop("ElementDataFile", "LOCAL")
    lines = "".join(f"{key} = {value}\n" for key, value in header.items() if value)
    path.write_bytes(lines.encode() + (content or VOXELS.tobytes()))
    return InputFile(path, path.name)


def nrrd_file(path, space="left-posterior-superior", signs=(1, 1, 1), **options):
    steps, origin = np.array([(0, 0.5, 0), (-2, 0, 0), (0, 0, 3)]), np.array([10.0, 20, 30])
    header = {"space": space, "space directions": steps * signs, "space origin": origin * signs}
    nrrd.write(str(path), VOXELS, header, index_order="C", **options)
    return InputFile(path, path.name)


@pytest.mark.parametrize(
    "write",
    [
        lambda at: mha(at / "a.mha"),
        lambda at: mha(at / "a.MHA", zlib.compress(VOXELS.tobytes()), CompressedData="True"),
        lambda at: mha(at / "a.mha", VOXELS.byteswap().tobytes(), BinaryDataByteOrderMSB="True"),
        lambda at: nrrd_file(at / "a.nrrd"),
        lambda at: nrrd_file(at / "a.nrrd", "right-anterior-superior", (-1, -1, 1)),
    ],
)
def test_voxels_lie_where_the_header_puts_them(tmp_path, write):
    (volume,) = read_volumes(write(tmp_path))
    assert (volume.data == VOXELS).all()
    assert volume.position((1, 2, 3)) == pytest.approx(LAST_VOXEL)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda at: mha(at / "a.mha", TransformMatrix=""), "no orientation"),
        (lambda at: mha(at / "a.mha", b"short"), "cut off"),
        (lambda at: mha(at / "a.mha", DimSize="30000 30000 30000"), "over 300,000,000"),
        (lambda at: mha(at / "a.mha", ElementDataFile="a.raw"), "another file"),
        (lambda at: nrrd_file(at / "a.nrrd", detached_header=True) and rename(at / "a.nhdr"), "another file"),
        (lambda at: nrrd_file(at / "a.nrrd", "3D-right-handed"), "no orientation"),
    ],
)
def test_what_cannot_be_placed_or_read_is_refused(tmp_path, write, cause):
    with pytest.raises(InputError, match=cause):
        read_volumes(write(tmp_path))


def rename(path):
    return InputFile(path, "a.nrrd")


@given(st.booleans(), st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, is_mha, fraction, byte):
    folder = tmp_path_factory.mktemp("damaged")
    file = mha(folder / "a.mha") if is_mha else nrrd_file(folder / "a.nrrd")
    content = bytearray(file.path.read_bytes())
    content[int(fraction * len(content))] = byte
    file.path.write_bytes(content)
    with suppress(InputError):
        assert np.isfinite(read_volumes(file)[0].affine).all()
