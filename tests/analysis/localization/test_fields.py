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
from analysis.localization.inputs.file_names import field_name, group_files
from analysis.localization.inputs.roles import tell_roles
from analysis.localization.inputs.sources import open_fields

PLANES = np.kron(np.random.default_rng(0).integers(250, size=(5, 5, 6)), np.ones((8, 8))).astype(np.uint8)


@pytest.fixture
def opened(tmp_path):
    def open_them(names=(), channels="", **values):
        for index, name in enumerate(names):
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            tifffile.imwrite(tmp_path / name, np.roll(PLANES[index % 5], index // 5))
        parameters = ANALYSIS.parameters.parse({"channels": channels, **values})
        return open_fields(gather_inputs([tmp_path], tmp_path, tmp_path), parameters)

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
        ("r01c02f01p01-ch1sk1", "r01c02f01p01-ch2sk1", "A02_s1"),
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


@pytest.mark.parametrize(
    "channels",
    [
        "nucleus,protien",
        "nucleus,nucleus",
        "skip",
        "nucleus,protein,er",
        "nucleus,marker",
        "nucleus:a,protein",
    ],
)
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


def test_an_identifier_after_the_wavelength_does_not_reorder_the_channels(opened):
    ends = ("w189526A3D-DF48-45E6-8905-18ECBC32841A", "w244A0FD60-6F7B-42E0-ABBD-795594FF5AED")
    (field,), _ = opened([f"Exp_A01_s1_{end}.tif" for end in ends], "nucleus,protein")
    assert np.array_equal(field.read()["nucleus"], PLANES[0])


def test_a_name_pattern_gives_wells_sites_planes_and_channels(opened):
    names = [
        f"{dye}/img {well}.1.{z}.tif" for dye in ("Hoechst", "LC3") for well in ("b2", "b3") for z in (1, 2)
    ]
    fields, _ = opened(names, name_pattern="{channel}/* {well}.{site}.{plane}")
    assert [(one.name, one.specimen, one.slices, one.roles) for one in fields] == [
        (f"{well}_s1", well, 2, ["nucleus", "protein"]) for well in ("B02", "B03")
    ]
    with pytest.raises(InputError, match="does not match"):
        opened(name_pattern="{well}_{channel}")


@pytest.mark.parametrize(
    "entry",
    [
        '<Entry ChannelID="{}"><ChannelName>{}</ChannelName>{}</Entry>',
        "<Image><ChannelID>{}</ChannelID><ChannelName>{}</ChannelName>{}</Image>",
    ],
)
def test_harmonys_index_names_the_channels_and_gives_the_pixel_size(opened, tmp_path, entry):
    size = '<ImageResolutionX Unit="m">5.9E-07</ImageResolutionX>'
    entries = entry.format(1, "Alexa 488", size) + entry.format(2, "HOECHST 33342", size)
    (tmp_path / "Index.xml").write_text(f'<Data xmlns="HarmonyV7"><Maps>{entries}</Maps></Data>')
    (field,), warnings = opened([f"r02c03f01p01-ch{n}sk1fk1fl1.tiff" for n in (1, 2)])
    assert (field.roles, field.stack.um_per_px, warnings) == (["protein", "nucleus"], pytest.approx(0.59), [])


def test_further_proteins_and_markers_are_named_by_the_user_or_their_files(opened):
    names = [f"a_{dye}.tif" for dye in ("Cy3", "Cy5", "DAPI", "ER", "GFP")]
    (field,), _ = opened(names, "Protein:p53, protein, nucleus, marker, marker : LAMP1")
    assert field.roles == ["protein", "protein:Cy5", "nucleus", "marker:ER 4", "marker:LAMP1"]


def test_a_copied_field_counts_once(opened, tmp_path):
    for name, plane in zip(("b_DAPI", "b_GFP"), PLANES, strict=False):
        tifffile.imwrite(tmp_path / f"{name}.tif", plane)
    fields, warnings = opened(["a_DAPI.tif", "a_GFP.tif"])
    assert ([one.name for one in fields], [one.code for one in warnings]) == (["a"], ["duplicate_file"])


@pytest.mark.parametrize(
    ("names", "samples"),
    [
        (
            ["B2_01_1_1_DAPI_001.tif", "B2_01_1_2_DAPI_001.tif", "C2_01_1_1_DAPI_001.tif"],
            {"B02": 2, "C02": 1},
        ),
        (["a_DAPI.tif", "a_GFP.tif", "a_GFP_cp_masks.png", "a_merge.png", "b.nd2"], {"a": 4}),
        (["b.tif", "b_nuclei_mask.tif", "c.tif"], {"b": 2}),
    ],
)
def test_a_folder_has_a_sample_for_each_well_or_field(names, samples):
    assert {name: len(files) for name, files in ANALYSIS.group_files(names).items()} == samples


_PARTS = st.sampled_from(["a", "b", "_", "-", "/", "DAPI", "green", "ch1", "ch2", "c1", "z1", "z2", "é", "7"])


@given(
    st.lists(st.lists(_PARTS, min_size=1, max_size=6).map("".join), min_size=1, max_size=8), st.integers(0, 3)
)
def test_every_file_lands_in_exactly_one_named_field(names, count):
    fields = group_files(names, count)
    assert sorted(member.file for members in fields.values() for member in members) == list(range(len(names)))
    assert all(field_name(key) and "\0" not in field_name(key) for key in fields)
