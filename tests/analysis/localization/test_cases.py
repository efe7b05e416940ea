"""Real pixels that are hard to count, or that come as an imager or another program exports them."""

import numpy as np
import pytest
import tifffile

from analysis.core.errors import InputError

WELL_RATIOS = [2.25, 0.82]


@pytest.fixture(scope="module")
def cases(shared_data):
    return shared_data.parent / "cases/localization"


def each(found, column):
    (table,) = (table for table in found.result.tables if table.key == "specimens")
    return {row[0]: row[table.header.index(column)] for row in table.rows}


@pytest.mark.parametrize(("name", "count"), [("sharp", 130), ("stack", 130), ("dense_blurred", 328)])
def test_blur_loses_no_nuclei(run, cases, name, count):
    found = run(cases / f"focus/{name}.tif", channels="nucleus")
    assert found.result.summary["cells"].value == pytest.approx(count, rel=0.05)


def test_a_projection_holds_the_nuclei_of_its_sharp_plane(run, cases):
    sharp, projected = (
        run(cases / f"focus/{name}.tif", channels="nucleus", z_planes="projection").result.summary["cells"]
        for name in ("sharp", "stack")
    )
    assert projected.value == pytest.approx(sharp.value, rel=0.05)


def test_fields_far_out_of_focus_are_not_counted(run, cases):
    found = run(cases / "defocused", channels="nucleus")
    assert found.result.summary["cells"].value is None and "focus" in found.result.summary["cells"].note
    assert set(each(found, "Cells").values()) == {None}


def test_two_conditions_each_get_their_figure(run, cases):
    found = run(cases / "two_conditions")
    assert found.result.summary["nc_ratio"].value is found.result.summary["pattern"].value is None
    assert each(found, "Nucleus / cytoplasm") == pytest.approx(
        dict(zip(("treated", "control"), WELL_RATIOS, strict=True)), rel=0.15
    )


@pytest.mark.parametrize("imager", ["phenix", "yokogawa", "imagexpress", "incell", "cytation"])
def test_a_plate_is_read_as_it_comes(run, cases, imager):
    found = run(cases / imager, channels="" if imager in ("incell", "cytation") else "nucleus,protein")
    assert found.result.summary["fields"].value == 2 and "several_specimens" in found.codes
    assert each(found, "Nucleus / cytoplasm") == pytest.approx(
        dict(zip(("A01", "A12"), WELL_RATIOS, strict=True)), rel=0.15
    )


@pytest.mark.parametrize("name", ["yokogawa", "lettered_channels"])
def test_channels_that_nothing_names_are_asked_about(run, cases, name):
    with pytest.raises(InputError) as asked:
        run(cases / name)
    assert asked.value.code == "needs_input"


def test_lettered_channels_are_one_field(run, cases):
    summary = run(cases / "lettered_channels", channels="nucleus,protein,skip").result.summary
    assert (summary["fields"].value, summary["whole_cells"].value) == (1, pytest.approx(80, rel=0.15))
    # The edge cuts a dozen more. This count is model-labelled, from the outlines over the DNA.
    assert summary["cells"].value == pytest.approx(97, rel=0.05)


def test_cells_are_measured_inside_cellposes_masks(run, cases):
    found, given = run(cases / "cellpose_masks"), tifffile.imread(cases / "cellpose_masks/a_GFP_cp_masks.tif")
    assert np.array_equal(tifffile.imread(found.out / "masks/a_cells.tif"), given)
    assert found.cells["area_px"].to_list() == np.bincount(given.ravel())[1:].tolist()
    assert "masks_merge_cells" in found.codes


def test_transmitted_light_is_refused(run, cases, shared_data):
    nikon = shared_data / "localization/formats/example-multichannel.nd2"
    for path, channels in ((cases / "bright_field.jpg", ""), (nikon, "nucleus,skip,skip,skip")):
        with pytest.raises(InputError, match="not fluorescence"):
            run(path, channels=channels)
