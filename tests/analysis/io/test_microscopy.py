import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pylibCZIrw import czi

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.microscopy.reader import open_stacks, reading


def stacks_of(path):
    return open_stacks(InputFile(path, path.name))


def pixels_of(stack):
    return np.stack(stack.project(range(len(stack.channels))))


def noise(*shape, top=4096):
    return np.random.default_rng(0).integers(top, size=shape).astype(np.uint16 if top > 256 else np.uint8)


def write_czi(path, data, xml, compression="uncompressed:"):
    """`data` is (scenes, slices, channels, rows, columns)."""
    with czi.create_czi(str(path), exist_ok=True, compression_options=compression) as file:
        for scene, z, channel in np.ndindex(data.shape[:3]):
            file.write(data[scene, z, channel], (100 * scene, 0), {"Z": z, "C": channel}, scene=scene)
    with czi.edit_czi(str(path)) as file, file.edit_session() as metadata:
        metadata.set_xml(xml)


CZI_XML = """<ImageDocument><Metadata><Information><Image><ComponentBitCount>12</ComponentBitCount>
<Dimensions><Channels><Channel Name="T1"><Fluor>EGFP</Fluor><Color>#FF00FF00</Color></Channel>
<Channel Name="T2"><EmissionWavelength>461</EmissionWavelength></Channel></Channels></Dimensions></Image>
</Information><Scaling><Items><Distance Id="X"><Value>2E-07</Value></Distance>
<Distance Id="Y"><Value>2E-07</Value></Distance></Items></Scaling></Metadata></ImageDocument>"""


@pytest.mark.parametrize("axes", ["TZCYX", "TCZYX", "CTZYX", "ZCTYX"])
def test_ome_tiff_projects_z_and_keeps_times_and_channels_apart_in_any_order(tmp_path, axes):
    data = noise(2, 3, 5, 9, 11)
    metadata = {"axes": axes, "Channel": {"Name": list("abcde")}}
    metadata |= {
        f"PhysicalSize{axis}{key}": value for axis in "XY" for key, value in (("", 250), ("Unit", "nm"))
    }
    stored = data.transpose(["TZCYX".index(axis) for axis in axes])
    tifffile.imwrite(tmp_path / "a.ome.tif", stored, metadata=metadata, photometric="minisblack")
    stacks = stacks_of(tmp_path / "a.ome.tif")
    assert [(s.part, s.slices, s.um_per_px) for s in stacks] == [("t1", 3, 0.25), ("t2", 3, 0.25)]
    assert [channel.name for channel in stacks[0].channels] == list("abcde")
    assert np.array_equal([pixels_of(stack) for stack in stacks], data.max(axis=1))


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"byteorder": ">"}, {"compression": "lzw"}])
def test_an_imagej_stack_of_five_channels_stays_five(tmp_path, options):
    data = noise(3, 5, 9, 11)
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, metadata={"axes": "ZCYX"}, **options)
    (stack,) = stacks_of(tmp_path / "a.tif")
    assert np.array_equal(pixels_of(stack), data.max(axis=0))


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"resolution": (50_800, 50_800), "resolutionunit": "INCH"}, 0.5),
        ({"resolution": (50_800, 50_800), "imagej": True, "metadata": {"unit": "inch"}}, 0.5),
        ({"resolution": (0.25, 0.25), "imagej": True, "metadata": {"unit": "micron"}}, 4),
        ({"resolution": (72, 72), "resolutionunit": "INCH"}, None),
        ({"resolution": (300, 300), "imagej": True, "metadata": {"unit": "inch"}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 352.78, "PhysicalSizeY": 352.78}}, None),
    ],
)
def test_inches_are_converted_and_a_print_resolution_is_no_pixel_size(tmp_path, options, size):
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 11), **options)
    assert stacks_of(tmp_path / "a.tif")[0].um_per_px == pytest.approx(size)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_12_bits_in_16_bit_rgb_keep_their_values(tmp_path, name):
    data = noise(9, 11, 3)
    imagecodecs.imwrite(tmp_path / name, data)
    assert np.array_equal(pixels_of(stacks_of(tmp_path / name)[0]), np.moveaxis(data, -1, 0))


@pytest.mark.parametrize("compression", ["uncompressed:", "zstd0:", "zstd1:PreProcess=HiLoByteUnpack"])
def test_czi_scenes_slices_and_channels(tmp_path, compression):
    data = noise(2, 3, 2, 9, 11)
    write_czi(tmp_path / "a.czi", data, CZI_XML, compression)
    stacks = stacks_of(tmp_path / "a.czi")
    assert [(s.part, s.slices, s.bits) for s in stacks] == [("scene1", 3, 12), ("scene2", 3, 12)]
    assert [(c.name, c.colour) for c in stacks[0].channels] == [("T1 EGFP", "green"), ("T2", "blue")]
    assert stacks[0].um_per_px == pytest.approx(0.2)
    assert np.array_equal([pixels_of(stack) for stack in stacks], data.max(axis=1))


def test_a_colour_czi_is_stored_blue_first_and_a_mosaic_is_joined(tmp_path):
    data = noise(9, 22, 3, top=256)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for left in (0, 11):
            file.write(np.ascontiguousarray(data[:, left : left + 11, ::-1]), (left, 0))
    (stack,) = stacks_of(tmp_path / "a.czi")
    assert np.array_equal(pixels_of(stack), np.moveaxis(data, -1, 0))


def test_a_colour_nd2_is_stored_blue_first(shared_data, monkeypatch):
    """No colour file is public, so three of a real file's channels are presented as one's samples."""
    import nd2

    path = shared_data / "localization/formats/example-multichannel.nd2"
    stored = nd2.imread(path)[:3]
    monkeypatch.setattr(nd2.ND2File, "is_rgb", True)
    monkeypatch.setattr(nd2.ND2File, "sizes", {"Y": 256, "X": 256, "S": 3})
    monkeypatch.setattr(nd2.ND2File, "read_frame", lambda *_: np.moveaxis(stored, 0, -1))
    (stack,) = stacks_of(path)
    assert stack.channels[2].colour == "blue" and np.array_equal(pixels_of(stack)[2], stored[0])


def test_imagexpress_names_the_channel_and_the_pixel_size_in_each_file(tmp_path):
    properties = [("_IllumSetting_", "string", "DAPI"), ("spatial-calibration-state", "bool", "on")]
    properties += [(f"spatial-calibration-{axis}", "float", 0.65) for axis in "xy"]
    properties.append(("spatial-calibration-units", "string", "um"))
    plane = "".join('<prop id="{}" type="{}" value="{}"/>'.format(*one) for one in properties)
    description = f"<MetaData><PlaneInfo>{plane}</PlaneInfo></MetaData>"
    tifffile.imwrite(
        tmp_path / "a.tif", noise(9, 11), description=description, metadata=None, software="MetaSeries"
    )
    (stack,) = stacks_of(tmp_path / "a.tif")
    assert (stack.channels[0].name, stack.um_per_px) == ("DAPI", 0.65)


def test_a_lif_that_mixes_z_and_channels(shared_data):
    path = shared_data / "localization/formats/PR2729_frameOrderCombinedScanTypes.lif"
    stacks = stacks_of(path)
    # The header's strides put channels innermost, then slices, tiles and times, at the file's end.
    stored = np.frombuffer(path.read_bytes()[-2 * 4 * 3 * 2 * 4096 :], np.uint8).reshape(8, 3, 2, 64, 64)
    assert [stack.part for stack in stacks[3:5]] == ["t1_tile4", "t2_tile1"]
    assert stacks[0].um_per_px == pytest.approx(250 / 63)
    assert np.array_equal([pixels_of(stack) for stack in stacks], stored.max(axis=1))


def test_nd2_channels_and_slices(shared_data):
    import nd2

    for name, names in (("multichannel", ["Mono", "DAPI", "FITC BP", "TRITC BP"]), ("zstack", ["FITC BP"])):
        path = shared_data / f"localization/formats/example-{name}.nd2"
        (stack,), whole = stacks_of(path), nd2.imread(path)
        assert [channel.name for channel in stack.channels] == names
        assert stack.um_per_px == pytest.approx(0.3234, abs=1e-4)
        assert np.array_equal(pixels_of(stack), whole if len(names) > 1 else whole.max(axis=0, keepdims=True))


def test_a_header_that_names_another_file_does_not_bring_it_in(tmp_path):
    tifffile.imwrite(tmp_path / "secret.tif", np.full((9, 11), 7, np.uint16))
    header = """<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="a">
    <Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" SizeX="11" SizeY="9"
    SizeC="2" SizeZ="1" SizeT="1"><TiffData IFD="0" PlaneCount="1">
    <UUID FileName="a.ome.tif">a</UUID></TiffData>
    <TiffData FirstC="1" PlaneCount="1">
    <UUID FileName="secret.tif">b</UUID></TiffData></Pixels></Image></OME>"""
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(9, 11), description=header, metadata=None)
    assert np.array_equal(pixels_of(stacks_of(tmp_path / "a.ome.tif")[0]), noise(1, 9, 11))


def test_xml_entities_are_refused(tmp_path):
    xml = '<?xml version="1.0"?><!DOCTYPE OME [<!ENTITY a "aaaa">]><OME>&a;</OME>'
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 11), description=xml, metadata=None)
    (tmp_path / "a.lif").write_bytes(struct.pack("<IIBI", 0x70, 0, 0x2A, len(xml)) + xml.encode("utf-16-le"))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="damaged"):
            stacks_of(path)


def test_a_czis_entities_are_not_expanded(tmp_path):
    write_czi(path := tmp_path / "a.czi", noise(1, 1, 2, 9, 11), CZI_XML.replace("T1", "x" * 50))
    declared = b'<!DOCTYPE a [<!ENTITY a "GFP">]><ImageDocument>'
    padding = b"x" * (len(declared) - len("<ImageDocument>") + len("&a;"))
    before, _, after = path.read_bytes().rpartition(b"<ImageDocument>")
    path.write_bytes(before + declared + after.replace(padding, b"&a;", 1))
    assert stacks_of(path)[0].channels[0].name.startswith("&a;")


def test_a_pixel_bomb_is_refused_from_its_header(tmp_path):
    tile = imagecodecs.zlib_encode(bytes(1024**2))
    options = {"shape": (20_480, 20_480), "dtype": "u1", "tile": (1024, 1024), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "a.tif", iter([tile] * 400), **options)
    with pytest.raises(InputError, match="20,480 × 20,480") as refused:
        stacks_of(tmp_path / "a.tif")
    assert refused.value.code == "too_large"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(kind=st.sampled_from(["tif", "czi", "png"]), at=st.floats(0.02, 0.99), byte=st.integers(-1, 255))
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path, kind, at, byte):
    path = tmp_path / f"a.{kind}"
    if kind == "czi":
        write_czi(path, noise(1, 1, 2, 9, 11), CZI_XML, "zstd1:")
    else:
        imagecodecs.imwrite(path, noise(9, 11, 3))
    content = path.read_bytes()
    place = int(at * len(content))
    path.write_bytes(content[:place] + (bytes([byte]) + content[place + 1 :] if byte >= 0 else b""))
    try:
        for stack in stacks_of(path):
            with reading(path.name):
                assert pixels_of(stack).shape[1:] == stack.shape
    except InputError as error:
        assert error.file == path.name
