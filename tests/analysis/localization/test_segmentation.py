import cv2
import numpy as np
import pytest
import tifffile

from analysis.core.errors import InputError
from analysis.localization.inputs.focus import find_focus
from analysis.localization.inputs.pixel_checks import looks_transmitted, show_the_same_cells
from analysis.localization.segmentation.illumination import with_level_background


@pytest.fixture
def with_masks(run, scene, tmp_path):
    def run_with(masks, **values):
        files = {"DAPI": scene.planes["nucleus"], "GFP": scene.planes["protein"]} | masks
        for name, pixels in files.items():
            tifffile.imwrite(tmp_path / f"a_{name}.tif", pixels.astype(np.uint16))
        found = run(tmp_path, **values)
        return found, *(tifffile.imread(found.out / f"masks/a_{part}.tif") for part in ("nuclei", "cells"))

    return run_with


def test_masks_of_both_parts_are_kept_to_the_pixel_with_their_numbers(with_masks, scene):
    without_last = np.where(scene.nuclei < 6, 7 - scene.nuclei, 0) * (scene.nuclei > 0)
    found, nuclei, cells = with_masks({"nuclei_mask": without_last, "cells_mask": 10 * scene.cells})
    assert np.array_equal(cells, scene.cells) and np.array_equal(nuclei, scene.nuclei * (scene.nuclei < 6))
    assert found.cells["mask_id"].to_list() == [10, 20, 30, 40, 50, 60]
    assert found.cells.select("pattern", "nc_ratio").row(5) == ("unclear", None)


def test_an_unnamed_binary_mask_of_nuclei_is_recognised_and_cells_grow_from_it(with_masks, scene):
    found, nuclei, cells = with_masks({"mask": 255 * (scene.nuclei > 0)})
    assert np.array_equal(nuclei > 0, scene.nuclei > 0) and found.cells.height == 6
    assert np.count_nonzero(cells) > 1.3 * np.count_nonzero(nuclei)


def test_a_mask_that_cannot_be_one_is_refused_unless_masks_are_off(with_masks, scene):
    for mask, cause in ((scene.planes["er"], "looks like a stain"), (scene.cells[:99], "384 × 99")):
        with pytest.raises(InputError, match=cause):
            with_masks({"mask": mask})
    assert with_masks({}, use_masks=False)[0].codes == {"file_not_used"}


def test_dna_outside_every_outline_withholds_the_count(run, scene):
    stain = scene.planes["nucleus"].copy()
    stain[:, 256:] = np.random.default_rng(0).normal(700, 10, (256, 128))
    found = run({"nucleus": stain, "protein": scene.planes["protein"]})
    assert found.result.summary["cells"].value is None and "missed_nuclei" in found.codes


def test_a_sloping_background_and_shading_change_no_measurement(run, scene):
    even = {role: np.tile(scene.planes[role], (2, 2)) for role in ("nucleus", "protein")}
    light = np.linspace(0.3, 1, 768)
    shaded = run({role: ((plane + 300) * light).astype("u2") for role, plane in even.items()})
    right, found = (one.cells.sort(one.cells["x"] // 128, "y") for one in (run(even), shaded))
    assert found["nuclear_share"].to_list() == pytest.approx(right["nuclear_share"].to_list(), abs=0.08)
    gains = (found["nucleus_mean"] / right["nucleus_mean"]).to_numpy()
    assert gains[-4:].mean() / gains[:4].mean() == pytest.approx(
        1, abs=0.2
    )  # the light is 2.6 times as bright


def test_a_confluent_patch_is_not_taken_for_a_slope():
    plane = np.random.default_rng(0).normal(100, 3, (256, 256))
    plane[:, 150:] += 200
    assert with_level_background(plane) is plane


def test_a_through_focus_series_is_told_from_optical_sections(scene):
    stain = scene.planes["nucleus"].astype(np.float32)
    series = [cv2.GaussianBlur(stain, (0, 0), sigma) for sigma in (6, 0.1, 3, 6)]
    assert find_focus(series) == (1, True)
    sections = [np.where(scene.cells % 3 == z, stain, 100) for z in range(3)]
    assert not find_focus(sections).is_through_focus


def test_empty_wells_under_one_lamp_are_neither_bright_field_nor_one_field():
    lamp = 1500 - 500 * np.hypot(*np.mgrid[-1:1:300j, -1:1:300j]) ** 2 / 2
    first, second = np.random.default_rng(0).poisson(lamp, (2, 300, 300)).astype(np.uint16)
    assert not looks_transmitted(first) and not show_the_same_cells(first, second)
