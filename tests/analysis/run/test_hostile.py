"""Every analysis meets every kind of hostile file. Those that point elsewhere point at our own bait."""

import gzip
import io
import pickle
import socket
import struct
import zipfile
import zlib
from types import SimpleNamespace

import h5py
import nibabel
import numpy as np
import pytest
import tifffile

from analysis.core.errors import InputError
from analysis.core.registry import analyses
from analysis.run.pipeline import analyze

SECRET = "BAITEDSECRET"
VALUES = {"um_per_px": 0.5, "fps": 25, "animals": 2}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def zip_bomb(bait):
    content = bytearray(zipped({"a.tif": bytes(1000)}))
    entry = content.index(b"PK\x01\x02")
    content[entry + 24 : entry + 28] = struct.pack("<I", 4_000_000_000)
    return bytes(content)


def png_bomb(bait):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 500_000, 500_000, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**6))) + chunk(b"IEND", b"")


def tiff(description=None, side=None):
    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer, np.zeros((2, 2), np.uint8), description=description, metadata=None, compression="zlib"
    )
    with tifffile.TiffFile(io.BytesIO(buffer.getvalue())) as file:
        places = [
            file.pages[0].tags[name].valueoffset for name in ("ImageWidth", "ImageLength", "RowsPerStrip")
        ]
    content = bytearray(buffer.getvalue())
    for place in places if side else []:
        content[place : place + 4] = struct.pack("<I", side)
    return bytes(content)


def volume_bomb(bait):
    content = bytearray(nibabel.Nifti1Image(np.zeros((4, 4, 4), np.float32), np.eye(4)).to_bytes())
    content[42:48] = struct.pack("<3h", 30_000, 30_000, 30_000)
    return gzip.compress(content)


def entities(bait):
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    outside = f'<!ENTITY f SYSTEM "file://{bait.file}"><!ENTITY u SYSTEM "{bait.url}">'
    return f'<?xml version="1.0"?><!DOCTYPE OME [<!ENTITY e0 "ha">{laughs}{outside}]><OME>&f;&u;&e12;</OME>'


def hdf5(fill):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file["node_names"], file["track_names"] = [b"head"], [b"a"]
        fill(file)
    return buffer.getvalue()


def linked(bait):
    with h5py.File(bait.file.with_suffix(".h5"), "w") as file:
        file["tracks"] = np.random.default_rng(0).random((1, 2, 1, 500)).cumsum(axis=3)
    return hdf5(lambda file: file.update(tracks=h5py.ExternalLink(bait.file.with_suffix(".h5"), "tracks")))


def pickled(bait):
    class Touch:
        def __reduce__(self):
            return open, (str(bait.trace), "w")

    buffer = io.BytesIO()
    np.save(buffer, np.array([Touch()], object))
    return buffer.getvalue()


FILES = {
    "bomb.zip": zip_bomb,
    "escaping.zip": lambda bait: zipped({f"../../../../../..{bait.trace}": "x"}),
    "absolute.zip": lambda bait: zipped({str(bait.trace): "x"}),
    "nested.zip": lambda bait: zipped({"inner.zip": zipped({"a.csv": "x"})}),
    "dapi_bomb.png": png_bomb,
    "dapi_bomb.tif": lambda bait: tiff(side=2_000_000_000),
    "t2_bomb.nii.gz": volume_bomb,
    "entities.xml": lambda bait: entities(bait).encode(),
    "entities.xlsx": lambda bait: zipped(
        {"xl/workbook.xml": entities(bait), "[Content_Types].xml": entities(bait)}
    ),
    "deep.json": lambda bait: b"[" * 200_000,
    "linked.analysis.h5": linked,
    "external.analysis.h5": lambda bait: hdf5(
        lambda file: file.create_dataset("tracks", (1, 2, 1, 6), "u1", external=[(bait.file, 0, 12)])
    ),
    "pickled.npy": pickled,
    "tracks.pickle": lambda bait: pickle.dumps([1]),
    "playlist.mp4": lambda bait: f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{bait.url}a.ts\n".encode(),
    "concat.avi": lambda bait: f"ffconcat version 1.0\nfile '{bait.file}'\n".encode(),
    "t2.mhd": lambda bait: f"NDims = 3\nDimSize = 2 2 3\nElementDataFile = {bait.file}\n".encode(),
    "t2.nhdr": lambda bait: f"NRRD0004\nsizes: 2 2 3\ndata file: {bait.file}\n".encode(),
    "slide.vms": lambda bait: f"[Virtual Microscope Specimen]\nImageFile={bait.file}\n".encode(),
    "page.html": lambda bait: b"<script>alert(1)</script>",
    "picture.svg": lambda bait: (
        f'<svg xmlns="http://www.w3.org/2000/svg"><image href="{bait.url}"/></svg>'.encode()
    ),
}


@pytest.fixture
def bait(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / "bait").write_text(SECRET)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/"
        yield SimpleNamespace(file=tmp_path / "bait", url=url, trace=tmp_path / "trace")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not (tmp_path / "trace").exists()


def analysed(analysis, name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    values = {key: value for key, value in VALUES.items() if key in analysis.parameters.model_fields}
    return analyze(analysis, [tmp_path / name], tmp_path / analysis.name, values)


@pytest.mark.parametrize("name", FILES)
def test_every_analysis_refuses_it_in_plain_words(name, bait, tmp_path):
    for analysis in analyses().values():
        with pytest.raises(InputError) as refusal:
            analysed(analysis, name, FILES[name](bait), tmp_path)
        assert SECRET not in refusal.value.message


def test_entities_in_an_images_header_are_not_expanded(bait, tmp_path):
    for analysis in analyses().values():
        try:
            said = analysed(analysis, "dapi.ome.tif", tiff(entities(bait)), tmp_path).model_dump_json()
        except InputError as error:
            said = error.message
        assert SECRET not in said and "hahaha" not in said
