import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.errors import InputError
from analysis.core.inputs import gather_inputs
from analysis.io.microscopy.stack import Channel
from analysis.localization.declaration import ANALYSIS
from analysis.localization.inputs.fields import open_fields
from analysis.localization.inputs.grouping import field_name, group_files
from analysis.localization.inputs.roles import tell_roles

PLANES = np.kron(np.random.default_rng(0).integers(250, size=(5, 5, 6)), np.ones((8, 8))).astype(np.uint8)


@pytest.fixture
def opened(tmp_path):
    def open_them(names=(), channels=""):
        for index, name in enumerate(names):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            tifffile.imwrite(tmp_path / name, PLANES[index % 5])
        roles = ANALYSIS.parameters.parse({"channels": channels}).roles
        return open_fields(gather_inputs([tmp_path], tmp_path, tmp_path), roles)

    return open_them


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a_blue", "a_green", "a_red", "a_yellow"], {"a": "nucleus protein tubules er"}),
        (
            ["P_C1_blue", "P_C1_green", "P_C2_blue", "P_C2_green"],
            dict.fromkeys(["P_C1", "P_C2"], "nucleus protein"),
        ),
        (["Zelle ä 1 - Hoechst", "Zelle ä 1 - Alexa 488"], {"Zelle ä 1": "protein nucleus"}),
        (["GFP-LC3_s1_DAPI", "GFP-LC3_s1_GFP"], {"GFP-LC3_s1": "nucleus protein"}),
        (["x_w1DAPI_s1", "x_w2FITC_s1", "x_w3Brightfield_s1"], {"x_s1": "nucleus protein skip"}),
        (["DAPI/f1", "DAPI/f2", "mCherry/f1", "mCherry/f2"], dict.fromkeys(["f1", "f2"], "nucleus protein")),
        (["B3_DAPI", "B3_GFP", "C3_DAPI", "C3_GFP"], dict.fromkeys(["B3", "C3"], "nucleus protein")),
        (["a_c1_DAPI", "a_c2_GFP"], {"a": "nucleus protein"}),
        (["DAPI", "GFP"], {"field": "nucleus protein"}),
        (["a_DAPI", "a_GFP", "a_merge", "a_mask"], {"a": "nucleus protein"}),
        (["a_DAPI", "b_DAPI"], {"a_DAPI": "nucleus", "b_DAPI": "nucleus"}),
        (["x/a_DAPI", "x/a_GFP", "y/a_DAPI", "y/a_GFP"], dict.fromkeys(["x_a", "y_a"], "nucleus protein")),
        (["a_DAPI", "a_LaminB1"], {"a": "nucleus protein"}),
        (["a_DAPI", "a_td-Tomato"], {"a": "nucleus protein"}),
        (["a_DAPI", "a_trans-Golgi"], {"a": "nucleus protein"}),
        (["a_DNA-PK", "a_Hoechst"], {"a": "protein nucleus"}),
    ],
)
def test_names_give_fields_and_roles(opened, names, expected):
    fields, _ = opened([f"{name}.TIF" for name in names])
    assert {field.name: " ".join(field.roles) for field in fields} == expected


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ("Channel 1-01-A-01", "Channel 2-01-A-01", "01-A-01"),
        ("D03f00d0", "D03f00d1", "D03f00"),
        ("C1-cells", "C2-cells", "cells"),
        ("r01c02f01-ch1sk1", "r01c02f01-ch2sk1", "r01c02f01sk1"),
        ("cells_ch00", "cells_ch01", "cells"),
    ],
)
def test_numbered_channels_are_asked_about_and_then_follow_their_names(opened, first, second, name):
    with pytest.raises(InputError, match="nothing says which") as asked:
        opened([f"{first}.tif", f"{second}.tif"])
    assert (asked.value.code, list(asked.value.choices)) == ("needs_input", ["channels"])
    (field,), _ = opened(channels=" Protein; NUCLEUS")
    assert field.name == name
    assert np.array_equal(field.read()["nucleus"], PLANES[1])


@pytest.mark.parametrize("channels", ["nucleus,protien", "nucleus,nucleus", "skip", "nucleus,protein,er"])
def test_mistyped_roles_are_refused(opened, channels):
    with pytest.raises(InputError, match="channels"):
        opened(["a_DAPI.tif", "a_GFP.tif"], channels)


@pytest.mark.parametrize("last", [["b_DAPI.tif"], ["b_DAPI.tif", "c_GFP.tif"], ["b_DAIP.tif", "b_GFP.tif"]])
def test_a_missing_or_misspelt_file_is_not_passed_over(opened, last):
    with pytest.raises(InputError, match="The field") as refused:
        opened(["a_DAPI.tif", "a_GFP.tif", *last])
    assert refused.value.code == "needs_input"


def test_slices_in_separate_files_are_projected(opened):
    (field,), _ = opened(["a_z0_DAPI.tif", "a_z1_DAPI.tif", "a_z0_GFP.tif", "a_z1_GFP.tif"])
    assert (field.name, field.slices) == ("a", 2)
    assert np.array_equal(field.read()["protein"], PLANES[2:4].max(axis=0))


def test_five_unlabelled_pages_are_neither_a_z_stack_nor_three_channels(opened, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANES, metadata=None)
    with pytest.raises(InputError, match="5 channels"):
        opened()
    assert np.array_equal(
        opened(channels="skip,skip,skip,protein,nucleus")[0][0].read()["nucleus"], PLANES[4]
    )
    assert np.array_equal(opened(channels="nucleus")[0][0].read()["nucleus"], PLANES.max(axis=0))


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_array_that_was_saved_as_rgb_by_default_is_not_taken_for_colours(opened, tmp_path, count):
    tifffile.imwrite(
        tmp_path / "a.tif", PLANES[:count].astype(np.uint16), photometric="rgb", planarconfig="separate"
    )
    with pytest.raises(InputError, match=f"{count} channels"):
        opened()


def test_tinted_jpegs_named_png_keep_their_blue(opened, tmp_path):
    for name, tint in (("a_ch1", (1, 0, 0)), ("a_ch2", (0, 1, 0))):
        picture = np.kron(PLANES[0], np.ones((4, 4)))[..., None] * tint
        (tmp_path / f"{name}.png").write_bytes(cv2.imencode(".jpg", picture.astype(np.uint8))[1])
    (field,), _ = opened()
    assert field.roles == ["nucleus", "protein"]
    assert field.read()["nucleus"].mean() == pytest.approx(PLANES[0].mean(), rel=0.03)


@pytest.mark.parametrize(
    ("lit", "roles", "codes"),
    [((1, 1, 1), "tubules protein nucleus", ["channels_assumed"]), ((1, 0, 1), "protein skip nucleus", [])],
)
def test_a_composite_is_three_channels(opened, tmp_path, lit, roles, codes):
    tifffile.imwrite(tmp_path / "GFP-LC3.tif", (np.dstack(PLANES[:3]) * lit).astype(np.uint8))
    (field,), warnings = opened()
    assert (" ".join(field.roles), [warning.code for warning in warnings]) == (roles, codes)


@pytest.mark.parametrize(
    ("names", "told"),
    [
        (["Mono", "DAPI", "FITC BP", "TRITC BP"], (["skip", "nucleus", "protein", "skip"], True)),
        (["Phase", "Cy5", "H33342"], (["skip", "protein", "nucleus"], False)),
        (["DAPI", "Cy3", "Cy5"], None),
        (["DAPI", "Hoechst", "GFP"], None),
        (["GFP", "RFP"], None),
        (["DAPI", "td-Tomato"], (["nucleus", "protein"], False)),
        (["TD", "DAPI", "ER-alpha"], (["skip", "nucleus", "protein"], False)),
        (["DNA 405", "GFP", "Alexa 555 anti-Tubulin"], (["nucleus", "protein", "tubules"], False)),
        (["DAPI", "MT-CO1", "phase-separated FUS"], None),
    ],
)
def test_roles_from_metadata_where_the_first_may_be_bright_field(names, told):
    assert tell_roles([Channel(name) for name in names]) == told


def test_channels_of_two_sizes_are_refused(opened, tmp_path):
    tifffile.imwrite(tmp_path / "a_GFP.tif", PLANES[0, :20])
    with pytest.raises(InputError, match="48 × 20"):
        opened(["a_DAPI.tif"])


_PARTS = st.sampled_from(["a", "b", "_", "-", "/", "DAPI", "green", "ch1", "ch2", "c1", "z1", "z2", "é", "7"])


@given(
    st.lists(st.lists(_PARTS, min_size=1, max_size=6).map("".join), min_size=1, max_size=8), st.integers(0, 3)
)
def test_every_file_lands_in_exactly_one_named_field(names, count):
    fields = group_files(names, count)
    assert sorted(member.file for members in fields.values() for member in members) == list(range(len(names)))
    assert all(field_name(key) and "\0" not in field_name(key) for key in fields)
