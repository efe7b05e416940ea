import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.slides.reader import open_slides

RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (200, 150))


def opened(*paths):
    (slide,) = open_slides([InputFile(path, path.name) for path in paths])
    return slide


def pixels(slide):
    return slide.read(0, 0, *slide.size).astype(int)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (RGB, {}),
        (RGB, {"tile": (64, 64), "compression": "zlib", "bigtiff": True}),
        (RGB, {"rowsperstrip": 7, "compression": "lzw"}),
        (RGB, {"tile": (64, 64), "compression": "jpeg", "compressionargs": {"level": 98}}),
        (RGB.astype(np.uint16) * 257, {"tile": (64, 64)}),
        (RGB.astype(np.uint16) * 16, {}),
        (RGB.transpose(2, 0, 1), {"planarconfig": "separate"}),
        (RGB.transpose(2, 0, 1), {"planarconfig": "separate", "tile": (64, 64)}),
        (RGB.transpose(2, 0, 1), {"photometric": "minisblack", "ome": True, "tile": (64, 64)}),
        (RGB.transpose(2, 0, 1), {"photometric": "minisblack", "ome": True}),
    ],
)
def test_every_layout_of_tiff_gives_the_same_pixels(tmp_path, data, options):
    tifffile.imwrite(tmp_path / "a.tif", data, **{"photometric": "rgb"} | options)
    assert np.abs(pixels(opened(tmp_path / "a.tif")) - RGB).mean() < 1.5


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L", "CMYK"])
def test_a_plain_image_is_known_by_its_content_whatever_its_mode(tmp_path, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "a.TIF", "JPEG" if mode == "CMYK" else "PNG", quality=98)
    assert np.abs(pixels(opened(tmp_path / "a.TIF")) - np.asarray(image.convert("RGB"))).mean() < 1.5


def test_unscanned_areas_are_white_and_not_black(tmp_path):
    Image.new("RGBA", (20, 20), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert (opened(tmp_path / "clear.png").read(-5, -5, 40, 40) == 255).all()
    tiles = iter([np.full((16, 16, 3), 90, np.uint8), None])
    tifffile.imwrite(tmp_path / "sparse.tif", tiles, shape=(16, 32, 3), dtype=np.uint8, tile=(16, 16))
    assert pixels(opened(tmp_path / "sparse.tif"))[8, [8, 24], 0].tolist() == [90, 255]


@pytest.mark.parametrize("dpi", [72, 96, 300, 1200, 9600])
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_a_print_resolution_is_never_a_pixel_size(tmp_path, name, dpi):
    Image.fromarray(RGB).save(tmp_path / name, dpi=(dpi, dpi))
    assert opened(tmp_path / name).contents.um_per_px is None


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"resolution": (40_000, 40_000), "resolutionunit": "CENTIMETER"}, 0.25),
        ({"resolution": (40_000, 20_000), "resolutionunit": "CENTIMETER"}, None),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}, 0.25),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}}, 0.25),
        ({"ome": True, "metadata": {"PhysicalSizeX": 352.8, "PhysicalSizeY": 352.8}}, None),
        (
            {
                "ome": True,
                "metadata": {f"PhysicalSize{a}{k}": v for a in "XY" for k, v in (("", 250), ("Unit", "nm"))},
            },
            0.25,
        ),
    ],
)
def test_a_tiff_states_its_pixel_size_in_tags_or_a_header(tmp_path, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", RGB, **options)
    assert opened(tmp_path / "a.tif").contents.um_per_px == expected


@pytest.mark.parametrize("nested", [False, True])
def test_a_pyramids_levels_are_used_and_its_label_is_not(tmp_path, nested):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(np.full((256, 512, 3), 10, np.uint8), tile=(64, 64), subifds=1 if nested else None)
        tiff.write(np.full((64, 128, 3), 20, np.uint8), tile=(64, 64), subfiletype=1)
        tiff.write(np.full((32, 64, 3), 30, np.uint8), tile=(16, 16), description="label")
    slide = opened(tmp_path / "a.tif")
    assert [slide.read(2, 2, 4, 4, scale)[0, 0, 0] for scale in (1, 3, 4, 16)] == [10, 10, 20, 20]


@pytest.fixture(scope="module")
def ramp(tmp_path_factory):
    path = tmp_path_factory.mktemp("ramp") / "ramp.tif"
    y, x = np.mgrid[:250, :250].astype(np.uint8)
    tifffile.imwrite(path, np.dstack([x, y, x]), tile=(32, 32))
    return opened(path)


@given(scale=st.floats(0.4, 5), x=st.integers(4, 25), y=st.integers(4, 25))
def test_a_window_at_any_scale_lies_where_it_should_and_equals_the_whole(ramp, scale, x, y):
    window = ramp.read(x, y, 12, 10, scale).astype(int)
    assert np.abs(window - ramp.read(0, 0, 40, 40, scale)[y : y + 10, x : x + 12]).max() <= 1
    assert window[0, 0, :2] == pytest.approx((np.array([x, y]) + 0.5) * scale - 0.5, abs=1.5)


def test_an_ome_header_is_not_followed_to_another_file(tmp_path):
    tifffile.imwrite(tmp_path / "other.ome.tif", np.zeros_like(RGB), ome=True)
    header = tifffile.tiffcomment(tmp_path / "other.ome.tif").replace(
        '<TiffData IFD="0" PlaneCount="1"/>',
        '<TiffData IFD="0" PlaneCount="1"><UUID FileName="other.ome.tif">urn:uuid:1</UUID></TiffData>',
    )
    assert "other.ome.tif" in header
    tifffile.imwrite(tmp_path / "a.tif", RGB, description=header, metadata=None)
    assert (pixels(opened(tmp_path / "a.tif")) == RGB).all()


def test_further_scenes_are_counted(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([RGB, RGB]), photometric="rgb")
    assert opened(tmp_path / "a.tif").contents.other_images == 1


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_a_cut_off_image_is_refused_by_name(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:1500])
    with pytest.raises(InputError, match=f"{name}: It is damaged"):
        pixels(opened(tmp_path / name))


@pytest.mark.parametrize(("side", "options"), [(20_000, {}), (2_000_000, {"tile": (64, 64)})])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side, options):
    tifffile.imwrite(tmp_path / "a.tif", RGB, **options)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(side)
    with pytest.raises(InputError) as refusal:
        opened(tmp_path / "a.tif")
    assert refusal.value.code == "too_large"


def write_dicom(path, frames, syntax, kind="VOLUME", places=None):
    def item(**values):
        dataset = pydicom.Dataset()
        dataset.update(values)
        return dataset

    dataset = item(
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID=uid.generate_uid(),
        SeriesInstanceUID="1.2.3",
        ImageType=["ORIGINAL", "PRIMARY", kind, "NONE"],
        Rows=150,
        Columns=100,
        TotalPixelMatrixRows=150,
        TotalPixelMatrixColumns=200,
        NumberOfFrames=len(frames),
        SamplesPerPixel=3,
        BitsAllocated=8,
        PhotometricInterpretation="RGB",
        DimensionOrganizationType="TILED_SPARSE" if places else "TILED_FULL",
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[item(PixelSpacing=[0.00025, 0.00025])])],
        PixelData=encapsulate(frames) if syntax.is_encapsulated else b"".join(frames),
    )
    if places:
        corners = [
            item(ColumnPositionInTotalImagePixelMatrix=x, RowPositionInTotalImagePixelMatrix=1)
            for x in places
        ]
        dataset.PerFrameFunctionalGroupsSequence = [item(PlanePositionSlideSequence=[c]) for c in corners]
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path, enforce_file_format=True)
    return path


def bare_rgb_jpeg(frame):
    """With no marker that names its colours, and components numbered as those of YCbCr are."""
    jpeg = imagecodecs.jpeg8_encode(frame, 98, colorspace="RGB", outcolorspace="RGB", subsampling="444")
    start = jpeg.index(b"\xff\xee")
    jpeg = jpeg[:start] + jpeg[start + 16 :]
    return jpeg.replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3").replace(b"R\0G\0B", b"\1\0\2\0\3")


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGBaseline8Bit, lambda frame: imagecodecs.jpeg8_encode(frame, 98)),
        (uid.JPEGBaseline8Bit, bare_rgb_jpeg),
        (uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode),
        (uid.ExplicitVRLittleEndian, np.ndarray.tobytes),
    ],
    ids=["YCbCr labelled RGB", "true RGB", "JPEG 2000", "uncompressed"],
)
def test_dicom_frames_keep_their_colours_and_the_label_is_left_out(tmp_path, syntax, encode):
    label = write_dicom(tmp_path / "label", [encode(np.zeros_like(RGB[:, :100]))] * 2, syntax, "LABEL")
    tissue = write_dicom(tmp_path / "Jane Doe", [encode(half.copy()) for half in np.hsplit(RGB, 2)], syntax)
    slide = opened(label, tissue)
    assert (slide.name, slide.contents.um_per_px) == ("dicom-slide-1", 0.25)
    assert np.abs(pixels(slide) - RGB).mean() < 1.5


def test_sparse_dicom_frames_go_where_they_say_and_missing_full_ones_are_refused(tmp_path):
    frames, syntax = [RGB[:, 100:].tobytes()], uid.ExplicitVRLittleEndian
    read = pixels(opened(write_dicom(tmp_path / "a.dcm", frames, syntax, places=[101])))
    assert (read[:, :100] == 255).all() and (read[:, 100:] == RGB[:, 100:]).all()
    with pytest.raises(InputError, match="frames are missing"):
        opened(write_dicom(tmp_path / "b.dcm", frames, syntax))


@pytest.mark.parametrize(
    ("pattern", "size", "um_per_px"),
    [
        ("*.svs", (2220, 2967), 0.499),
        ("cmu-1-dicom/*", (2220, 2967), 0.499),
        ("HE_example.tif", (1380, 1484), 0.50008),
        ("*.ndpi", (3968, 4864), 0.22818),
        ("boxes/*.tiff", (300, 250), None),
        ("boxes/*.dcm", (16, 16), 0.499),
    ],
)
def test_real_slides_open_with_their_size_and_scale(shared_data, pattern, size, um_per_px):
    slide = opened(*(shared_data / "histology/slides").glob(pattern))
    assert slide.size == size
    assert slide.contents.um_per_px == pytest.approx(um_per_px, abs=1e-5)
    assert slide.read(0, 0, 8, 8, 4).shape == (8, 8, 3)


def test_the_real_dicom_slide_is_not_green_but_like_its_aperio_original(shared_data):
    folder = shared_data / "histology/slides"
    svs, dicom = (opened(*folder.glob(p)).read(1000, 800, 200, 200) for p in ("*.svs", "cmu-1-dicom/*"))
    assert np.abs(svs.astype(int) - dicom).mean() < 8
