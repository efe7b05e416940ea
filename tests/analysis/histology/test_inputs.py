import json

import numpy as np
import polars as pl
import pytest
import shapely
import tifffile
from PIL import Image
from roifile import ImagejRoi, roiwrite

from analysis.core.errors import InputError
from analysis.core.inputs import gather_inputs
from analysis.histology.declaration import ANALYSIS
from tests.analysis.io.test_slide_formats import write_mirax


def area(name, *corners):
    return {
        "geometry": shapely.box(*corners).__geo_interface__,
        "properties": {"classification": {"name": name}},
    }


def inspect(*paths, **values):
    return ANALYSIS.pipeline.inspect(gather_inputs(paths, paths[0].parent), ANALYSIS.parameters(**values))


@pytest.fixture
def calibrated(tmp_path, tissue):
    tifffile.imwrite(
        tmp_path / "scan.tif", tissue.rgb, resolution=(20_000, 20_000), resolutionunit="CENTIMETER"
    )
    return tmp_path / "scan.tif"


def test_a_png_needs_its_pixel_size(run, tissue):
    (question,) = inspect(tissue.path).questions
    assert (question.parameter, question.required) == ("um_per_px", True)
    assert not inspect(tissue.path, um_per_px=0.5).questions
    with pytest.raises(InputError) as refusal:
        run(tissue.path, um_per_px=None)
    assert (refusal.value.code, refusal.value.choices) == ("needs_input", {"um_per_px": []})


def test_a_stated_size_is_suggested_and_can_be_corrected_with_a_warning(run, calibrated):
    assert inspect(calibrated).suggestions["um_per_px"].value == 0.5
    corrected = run(calibrated, um_per_px=0.25)
    assert "pixel_size_differs" in corrected.codes
    assert [(c.value, c.origin) for c in corrected.result.provenance.calibration] == [(0.25, "user")]


def test_a_size_given_for_a_png_does_not_override_the_slide_beside_it(run, tissue, calibrated):
    sizes = run(tissue.path, calibrated, um_per_px=0.25).result.provenance.calibration
    assert {c.source: (c.value, c.origin) for c in sizes} == {"scan": (0.5, "file"), "tissue": (0.25, "user")}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tissue_cells", "300\t20\tspindle\n10\t200\tinflammation\n"),
        ("points.csv", "Type;Y;X\nspindle;20;300\ninflammation;200;10\n"),
        (
            "points.tsv",
            "x\ty\tclass\tname\tcolor\n300.0\t20.0\tspindle\t\t-1\n10.0\t200.0\tinflammation\t\t-1\n",
        ),
        (
            "all.csv",
            "image,x,y,type\ntissue.png,300,20,spindle\nother,1,1,x\ntissue.png,10,200,inflammation\n",
        ),
    ],
    ids=["method", "csv", "qupath", "several images"],
)
def test_given_points_replace_detection(run, tissue, name, text):
    rows = run(tissue.path, (name, text)).nuclei.select("nucleus", "x", "y", "given").rows()
    assert rows == [(1, 300, 20, "spindle"), (2, 10, 200, "inflammation")]


def test_labels_that_differ_in_case_are_one_class(run, tissue):
    found = run(tissue.path, ("p.csv", "x,y,type\n1,1,Tumor\n20,20,tumor\n40,40,tumor"))
    assert set(found.nuclei["given"]) == {"tumor"}


def test_points_on_nuclei_get_their_outlines_and_one_on_glass_gets_no_size(run, plain, tissue):
    rgb = np.pad(tissue.rgb, ((0, 0), (0, 64), (0, 0)), constant_values=255)
    points = plain.nuclei[::2].select("x", "y").write_csv() + "430,100\n"
    found = run(("a.png", rgb), ("a.csv", points)).nuclei
    assert np.median(np.abs(found["area"][:-1] - plain.nuclei["area"][::2])) < 0.3
    assert found["area"][-1] is None


def test_a_users_mask_keeps_its_ids_and_takes_labels_by_id(run, tissue):
    mask = np.zeros((320, 384), np.uint16)
    mask[10:20, 30:46], mask[100:112, 200:212] = 700, 5
    found = run(
        tissue.path, ("tissue_instances.png", mask), ("tissue.csv", "id,x,y,type\n700,0,0,a\n5,0,0,b\n")
    )
    assert found.nuclei.select("nucleus", "given").rows() == [(5, "b"), (700, "a")]
    assert found.nuclei["area"].to_list() == pytest.approx([36, 40], abs=0.2)
    assert (tifffile.imread(found.out / "masks/tissue_nuclei.tif") != mask).sum() <= 8


def test_each_file_goes_to_the_image_that_it_is_named_after(run, tissue):
    small = tissue.rgb[:64, :64]
    found = run(
        ("tile_1.png", small), ("tile_10.png", small), ("tile_10_cells", "9 9 a"), ("tile_1_cells", "1 1 a"),
        ("index.csv", "tile,organ\n1,colon"),
    )  # fmt: skip
    assert found.nuclei.select("source", "x").rows() == [("tile_1", 1), ("tile_10", 9)]
    assert "file_not_used" in found.codes


def test_an_exported_label_picture_is_not_analysed_or_shown(run, tissue):
    found = run(
        tissue.path,
        ("tissue_label.jpg", tissue.rgb[:64]),
        ("Overview 2.png", tissue.rgb[:64]),
        ("label.jpg", tissue.rgb[:64]),
    )
    assert [view.source for view in found.result.views] == ["tissue"] and len(found.result.pictures) == 2
    assert found.codes == {"file_not_used"}


def test_images_of_one_name_keep_separate_files(run, tissue):
    found = run(("a/x.png", tissue.rgb[:99]), ("b/x.png", tissue.rgb[:99]), ("b/x.csv", "x,y\n4,4"))
    assert found.nuclei.filter(source="b_x.png")["x"].to_list() == [4]
    assert {path.name for path in found.out.glob("masks/*.tif")} == {
        "a_x.png_nuclei.tif",
        "b_x.png_nuclei.tif",
    }


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([("p.csv", "x,y\n10,350")], "outside the image"),
        ([("p.csv", "x,y\n1,1"), ("q.csv", "x,y\n2,2")], "Both p.csv and q.csv"),
        ([("p.csv", "a,b\nc,d")], "no column named x"),
        ([("b.png", np.zeros((9, 9), np.uint8)), ("p.csv", "x,y\n1,1")], "which image"),
        ([("tissue_mask.png", np.ones((9, 9), np.uint8))], "The mask is 9 × 9"),
        ([("r.geojson", area("far", 900, 900, 1200, 1200))], "None of its regions"),
        ([("slide.mrxs", "[GENERAL]")], "also needs the folder"),
        ([("slide.vsi", "text")], "not a kind of slide"),
    ],
)
def test_files_that_do_not_fit_are_refused_with_the_cause(run, tissue, files, words):
    with pytest.raises(InputError, match=words):
        run(tissue.path, *files)


def test_regions_limit_and_group_and_the_smaller_has_the_overlap(run, plain, tissue):
    regions = [area("=left", 0, 0, 200, 320), area("top", 0, 0, 100, 100), area("Ignore*", 0, 280, 384, 320)]
    found = run(tissue.path, ("regions.geojson", regions))
    kept = plain.nuclei.filter(pl.col("x") <= 199.5, pl.col("y") <= 279.5)
    top = len(kept.filter(pl.col("x") <= 99.5, pl.col("y") <= 99.5))
    assert found.nuclei.select("x", "y", "type").equals(kept.select("x", "y", "type"))
    assert [row[1:3] for row in found.tables["counts"].rows] == [["=left", len(kept) - top], ["top", top]]
    assert [row[2] for row in found.tables["densities"].rows] == pytest.approx([0.0115, 0.0025], rel=0.2)
    assert set(found.nuclei["region"]) == {"'=left", "top"}


def test_drawn_regions_equal_those_of_a_file(run, tissue):
    drawn = run(tissue.path, regions="Tumor/edge: 0,0 200,0 200,320 0,320; Ignore: 0,0 99,0 99,99 0,99")
    uploaded = run(
        tissue.path, ("a.geojson", [area("Tumor/edge", 0, 0, 200, 320), area("Ignore*", 0, 0, 99, 99)])
    )
    assert drawn.nuclei.equals(uploaded.nuclei) and drawn.value == uploaded.value


def test_among_several_images_a_drawn_region_names_its_own(run, tissue):
    images = ("a.png", tissue.rgb[:99]), ("b.png", tissue.rgb[99:199])
    rows = run(*images, regions="b/Tumor: 0,0 200,0 200,99").tables["counts"].rows
    assert [row[:2] for row in rows] == [["a", "Whole image"], ["b", "Tumor"]]
    with pytest.raises(InputError, match="which image the region"):
        run(*images, regions="Tumor: 0,0 200,0 200,99")


def test_the_picture_shows_the_regions_and_the_tissue_outside_them(run, tissue):
    found = run(
        ("wide.bmp", np.tile(tissue.rgb[:120, :360], (1, 5, 1))), regions="A: 20,20 200,20 200,100 20,100"
    )
    picture = np.asarray(Image.open(found.out / found.result.pictures[0].path), int)
    assert picture[:60, 820:900, 1].mean() < 215  # the far end, whose tile was not analysed
    assert np.abs(picture[48:52, 30:90] - (255, 225, 77)).sum(2).min(0).mean() < 120


def test_a_set_of_imagej_rois_and_a_mirax_slide_are_each_one_input(run, tissue, tmp_path):
    square = np.array([[0, 0], [12, 0], [12, 12], [0, 12]])
    names = "Tumor", "Tumor-1", "TAM"
    roiwrite(
        tmp_path / "RoiSet.zip", [ImagejRoi.frompoints(square + 30 * n, name=x) for n, x in enumerate(names)]
    )
    write_mirax(tmp_path / "scan.mrxs", tissue.rgb[:100, :100])
    found = run(tmp_path, um_per_px=None, classes="tam=inflammatory")
    assert sorted(found.nuclei.select("source", "given", "type").rows()) == [
        ("scan", "TAM", "inflammatory"),
        *[("scan", "Tumor", "epithelial")] * 2,
    ]


def test_hovernets_40x_coordinates_are_brought_to_a_20x_image(run, tissue):
    nucleus = {"contour": [[600, 400], [620, 400], [620, 420], [600, 420]], "type": 1}
    found = run(tissue.path, ("a.json", {"mag": 40, "nuc": {"1": nucleus}}))
    assert found.nuclei.select("x", "y").row(0) == pytest.approx((304.75, 204.75), abs=0.1)


def test_labels_that_name_no_type_are_asked_about_before_the_run(tissue, tmp_path):
    (points := tmp_path / "a.csv").write_text("x,y,class\n1,1,Tumor\n9,9,tumor stroma\n")
    (question,) = inspect(tissue.path, points, um_per_px=0.5).questions
    assert question.parameter == "classes" and "'tumor stroma'?" in question.message
    assert not inspect(tissue.path, points, um_per_px=0.5, classes="Tumor stroma = spindle").questions


def test_a_copy_of_an_image_counts_once(run, plain, tissue):
    found = run(tissue.path, ("tissue copy.png", tissue.rgb))
    assert found.codes == {"duplicate_file"} and found.value == plain.value


def test_loose_files_go_with_the_image_that_they_are_named_after():
    names = ["a.svs", "a_1.svs", "a_1_mask.png", "a_cells.csv", "b.png", "A.geojson", "notes.csv"]
    assert ANALYSIS.group_files(names) == {
        "a": ["a.svs", "a_cells.csv", "A.geojson"],
        "a_1": ["a_1.svs", "a_1_mask.png"],
    }


def test_nucleus_sized_shapes_are_nuclei_unless_said_to_be_regions(run, tissue):
    shapes = ("a.geojson", [area("a", 10, 10, 22, 20), area("b", 50, 50, 62, 62)])
    assert run(tissue.path, shapes).nuclei["area"].to_list() == pytest.approx([30, 36], abs=0.05)
    assert [row[1] for row in run(tissue.path, shapes, shapes="regions").tables["counts"].rows] == ["a", "b"]


def test_qupaths_coordinates_count_from_the_slides_bounds_in_and_out(run, plain, tissue, tmp_path):
    # A Leica slide of 1000 × 1000 pixels whose scanned part starts at (128, 64).
    description = """<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
        <collection sizeX="500000" sizeY="500000"><image><device model="x" version="1"/>
        <pixels sizeX="384" sizeY="320"><dimension sizeX="384" sizeY="320" r="0" ifd="0"/></pixels>
        <view sizeX="192000" sizeY="160000" offsetX="64000" offsetY="32000"/><scanSettings>
        <objectiveSettings><objective>20</objective></objectiveSettings>
        <illuminationSettings><illuminationSource>brightfield</illuminationSource></illuminationSettings>
        </scanSettings></image></collection></scn>"""
    tifffile.imwrite(tmp_path / "a.scn", tissue.rgb, tile=(64, 64), description=description, metadata=None)
    found = run(tmp_path / "a.scn", ("a.geojson", area("part", 100, 100, 300, 250)))
    expected = plain.nuclei.filter(pl.col("x").is_between(99.5, 299.5), pl.col("y").is_between(99.5, 249.5))
    expected = expected.select("x", "y").to_numpy()
    assert found.nuclei.select("x", "y").to_numpy() == pytest.approx(expected + np.array([128, 64]), abs=0.1)
    first = json.loads((found.out / "masks/a_nuclei.geojson").read_text())["features"][0]
    assert np.mean(first["geometry"]["coordinates"][0], 0) == pytest.approx(expected[0], abs=2)
    points = run(tmp_path / "a.scn", ("a.tsv", "x\ty\tclass\tname\tcolor\n5\t6\tTumor\t\t-1\n"))
    assert points.nuclei.select("x", "y").row(0) == (133, 70)
