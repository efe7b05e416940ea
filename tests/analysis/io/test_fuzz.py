"""Files damaged at random are read or refused; no other error gets out."""

import contextlib
import json
import tempfile
import zipfile
from itertools import islice
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid

from analysis.core.dates import read_moment
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, gather_inputs
from analysis.io.annotations.masks import read_mask
from analysis.io.annotations.shapes import read_shapes
from analysis.io.mri.nifti import read_nifti
from analysis.io.slides.reader import open_slides
from analysis.io.video.reader import find_videos
from tests.analysis.io.test_slide import RGB, write_dicom
from tests.analysis.io.test_video import encode

SQUARE = [[0, 0], [9, 0], [9, 9], [0, 0]]
VERTICES = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in SQUARE)
REGION = f"<Region Type='0'><Vertices>{VERTICES}</Vertices></Region>"


def slide(file):
    return [one.read(0, 0, 64, 64) for one in open_slides([file])]


def video(file):
    return [list(islice(one.frames(), 30)) for one in find_videos([file])[0]]


def write_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/a.csv", "x,y\n1,2\n" * 9)
        archive.writestr("b.csv", "x,y\n1,2\n", zipfile.ZIP_STORED)


KINDS = {
    "tiled.ome.tif": (lambda p: tifffile.imwrite(p, RGB[:64], tile=(64, 64), compression="jpeg"), slide),
    "plain.png": (lambda p: Image.fromarray(RGB[:16]).save(p), slide),
    "slide.dcm": (lambda p: write_dicom(p, [bytes(45_000)] * 2, uid.ExplicitVRLittleEndian), slide),
    "mask.tif": (lambda p: tifffile.imwrite(p, np.eye(16, dtype=np.uint16)), read_mask),
    "stack.tif": (lambda p: tifffile.imwrite(p, np.ones((9, 32, 32), np.uint8), imagej=True), video),
    "a.mp4": (lambda p: encode(p, "libx264", "yuv420p", {"movflags": "+faststart"}), video),
    "a.avi": (lambda p: encode(p, "mjpeg", "yuvj420p", {}), video),
    "a.mkv": (lambda p: encode(p, "libx264", "yuv420p", {}), video),
    "a.nii": (
        lambda p: nibabel.save(nibabel.Nifti1Image(np.ones((8, 8, 8), "f4"), np.eye(4)), p),
        read_nifti,
    ),
    "a.geojson": (
        lambda p: p.write_text(json.dumps({"type": "Polygon", "coordinates": [SQUARE]})),
        read_shapes,
    ),
    "a.xml": (
        lambda p: p.write_text(
            f"<Annotations><Annotation><Regions>{REGION}</Regions></Annotation></Annotations>"
        ),
        read_shapes,
    ),
    "a.zip": (write_zip, lambda file: gather_inputs([file.path], file.path.parent)),
}
# Headers come first, so most damage goes there.
DAMAGE = st.lists(
    st.tuples(st.integers(0, 500) | st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=6
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", KINDS)
def test_a_damaged_file_is_read_or_refused(name, tmp_path_factory):
    write, read = KINDS[name]
    path = tmp_path_factory.mktemp("whole") / name
    write(path)
    assert len(read(InputFile(path, name)))

    @given(DAMAGE, st.none() | st.floats(0.1, 1))
    def check(damage, share_kept):
        content = bytearray(path.read_bytes())
        for place, value in damage:
            content[place % len(content)] = value
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
            damaged = Path(folder) / name
            damaged.write_bytes(content[: share_kept and int(share_kept * len(content))])
            read(InputFile(damaged, name))

    check()


@given(st.text("0123456789 -/.:+TZapmJanéx,", max_size=30) | st.text(max_size=30))
def test_any_text_is_a_time_or_is_refused(text):
    with contextlib.suppress(InputError):
        assert read_moment("collected", text).year > 0
