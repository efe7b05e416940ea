import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.io.microscopy.plates import ROWS, PlateImage, compile_pattern, files_by_well, read_plate_name

GUID = "44A0FD60-6F7B-42E0-ABBD-795594FF5AED"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Images/r02c11f03p04-ch2sk5fk1fl1.tiff", PlateImage("Images", "B11", 3, 4, 5, "ch2")),
        ("r32c48f01p01-ch01t02.tiff", PlateImage("", "AF48", 1, 1, 2, "ch01")),
        ("Plate_1_A12_T0002F003L01A02Z04C02.tif", PlateImage("Plate_1", "A12", 3, 4, 2, "C02")),
        (f"Exp_A01_s12_w2{GUID}.tif", PlateImage("Exp", "A01", 12, channel="w2")),
        (f"Exp_A01_s1_w1_thumb{GUID}.tif", PlateImage("Exp", "A01", channel="w1", is_thumbnail=True)),
        ("p/TimePoint_2/ZStep_3/Exp_H07_w1.TIF", PlateImage("p/Exp", "H07", 1, 3, 2, "w1")),
        ("A - 01(fld 2 wv Blue - FITC).tif", PlateImage("", "A01", 2, channel="FITC")),
        ("B - 3(fld 01 wv UV - DAPI z 04 time 2 - 600 ms).tif", PlateImage("", "B03", 1, 4, 2, "DAPI")),
        ("B - 03(wv TL-Brightfield - Cy3 wix 2).tif", PlateImage("", "B03", channel="TL-Brightfield - Cy3")),
        ("A12_01_2_3_GFP_001.tif", PlateImage("", "A12", 3, channel="GFP")),
        ("C4_02_1_1Z5_Bright Field_007.tif", PlateImage("", "C04", 1, 5, 7, "Bright Field")),
        ("cells_DAPI.tif", None),
        ("Exp_A99_s1_w1.tif", None),
    ],
)
def test_the_imagers_names(name, expected):
    assert read_plate_name(name) == expected


@given(st.sampled_from(ROWS), st.integers(1, 48), st.integers(0, 999))
def test_a_users_pattern_finds_what_was_written_into_a_name(row, column, site):
    image = read_plate_name(
        f"run/DNA/x (1) {row.lower()}{column}.{site}.png", "{channel}/* {well}.{site}.png"
    )
    assert image == PlateImage("run", f"{row}{column:02}", site, channel="DNA")


@pytest.mark.parametrize("pattern", ["a", "{wel}", "{row}", "{site}{site}", "*a*a*a*{site}"])
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(ValueError):
        compile_pattern(pattern)


def test_files_are_gathered_by_plate_and_well():
    names = ["p_B01_s1_w1.tif", "p_A02_s1_w1.tif", "p_A02_s2_w1.tif", "q_A02_s1_w1.tif", "p.HTD"]
    assert list(files_by_well(names).items()) == [
        (("p", "A02"), names[1:3]),
        (("p", "B01"), names[:1]),
        (("q", "A02"), names[3:4]),
    ]
