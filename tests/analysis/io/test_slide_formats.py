"""MIRAX slides as OpenSlide describes them, and CZI slides as Zeiss's library writes them."""

import struct
import sys

import imagecodecs
import numpy as np
import pytest
from pylibCZIrw import czi

from analysis.core.errors import InputError
from tests.analysis.io.test_slide import RGB, opened, pixels

SIDE = 50
SLIDEDAT = """[GENERAL]\nSLIDE_VERSION = 01.03\nSLIDE_ID = id\nIMAGENUMBER_X = {across}
IMAGENUMBER_Y = {down}
OBJECTIVE_MAGNIFICATION = 20\n[HIERARCHICAL]\nHIER_COUNT = 1\nNONHIER_COUNT = 0\nINDEXFILE = Index.dat
HIER_0_NAME = Slide zoom level\nHIER_0_COUNT = 1\nHIER_0_VAL_0_SECTION = LEVEL\n[DATAFILE]\nFILE_COUNT = 1
FILE_0 = Data0000.dat\n[LEVEL]\nIMAGE_CONCAT_FACTOR = 0\nOVERLAP_X = 0\nOVERLAP_Y = 0\nIMAGE_FORMAT = PNG
MICROMETER_PER_PIXEL_X = 0.5\nMICROMETER_PER_PIXEL_Y = 0.5\nIMAGE_FILL_COLOR_BGR = 16777215
DIGITIZER_WIDTH = 50\nDIGITIZER_HEIGHT = 50\n"""


def write_mirax(path, rgb):
    down, across = (side // SIDE for side in rgb.shape[:2])
    data, records = b"", b""
    for index, (row, column) in enumerate(np.ndindex(down, across)):
        tile = imagecodecs.png_encode(rgb[row * SIDE :, column * SIDE :][:SIDE, :SIDE].copy())
        records, data = records + struct.pack("<4i", index, len(data), len(tile), 0), data + tile
    # After the version and the id: pointers to the levels, to the level's first page, and to its second.
    index = b"01.02id" + struct.pack("<7i", 15, 0, 19, 0, 27, across * down, 0) + records
    folder = path.with_suffix("")
    folder.mkdir()
    (folder / "Slidedat.ini").write_text(
        SLIDEDAT.format(across=across, down=down), "utf-8-sig", newline="\r\n"
    )
    (folder / "Index.dat").write_bytes(index)
    (folder / "Data0000.dat").write_bytes(data)
    path.write_bytes(imagecodecs.jpeg8_encode(rgb[::10, ::10].copy()))
    return path


def test_a_mirax_slide_is_read_from_its_folder_and_not_from_its_thumbnail(tmp_path):
    slide = opened(write_mirax(tmp_path / "a.mrxs", RGB))
    assert slide.contents.um_per_px == 0.5 and np.array_equal(pixels(slide), RGB)


@pytest.mark.parametrize("named", ["Data0001.dat", "../other.dat"])
def test_a_mirax_slide_reads_only_files_that_lie_in_its_folder(tmp_path, named):
    path, header = write_mirax(tmp_path / "a.mrxs", RGB), tmp_path / "a/Slidedat.ini"
    (tmp_path / "other.dat").write_bytes((tmp_path / "a/Data0000.dat").read_bytes())
    header.write_bytes(header.read_bytes().replace(b"Data0000.dat", named.encode()))
    with pytest.raises(InputError, match="also needs the folder"):
        opened(path)


@pytest.mark.parametrize("compression", ["uncompressed:", "zstd1:"])
def test_a_czi_mosaic_is_joined_from_its_places_on_the_stage(tmp_path, compression):
    with czi.create_czi(str(tmp_path / "a.czi"), compression_options=compression) as file:
        for scene, x, rgb, z in (
            (0, -9000, RGB[:, :120], 0),
            (1, -8900, RGB[:100, 100:], 0),
            (0, -9000, ~RGB, 1),
        ):
            file.write(rgb[..., ::-1].copy(), (x, 500), {"Z": z}, scene=scene)
        file.write_metadata(scale_x=0.44e-6, scale_y=0.44e-6)
    slide, expected = opened(tmp_path / "a.czi"), RGB.copy()
    expected[100:, 120:] = 255
    assert np.array_equal(pixels(slide), expected)
    assert np.abs(slide.read(0, 0, 50, 37, 4).astype(int) - expected[2::4, 2::4][:37]).mean() < 10
    assert (slide.contents.um_per_px, slide.contents.other_images) == (pytest.approx(0.44), 1)


def test_a_czi_is_refused_with_its_cause_where_zeiss_has_no_build(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pylibCZIrw", None)
    (tmp_path / "a.czi").write_bytes(b"ZISRAWFILE" + bytes(200))
    with pytest.raises(InputError, match="Export the image as OME-TIFF"):
        opened(tmp_path / "a.czi")
