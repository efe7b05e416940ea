import pytest

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.tables.trackmate import read_trackmate

KEYS = "LABEL,ID,TRACK_ID,QUALITY,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME"
NAMES = "Label,Spot ID,Track ID,Quality,X,Y,Z,T,Frame"
SPOTS = [
    "ID7,7,3,1,10.5,20.25,0,0.04,2",
    "ID5,5,3,1,8.5,21,0,0,0",
    "ID6,6,,1,1,1,0,0,0",
    "ID8,8,None,1,2,2,0,0,0",
]


def read(folder, *lines):
    (folder / "spots.csv").write_text("\n".join(lines), encoding="utf-8")
    return read_trackmate(InputFile(folder / "spots.csv", "spots.csv"))


def headings(length, time):
    return [NAMES, NAMES, f",,,(quality),({length}),({length}),({length}),({time}),"]


@pytest.mark.parametrize(
    ("under_keys", "um_per_unit", "rate"),
    [
        ([], None, None),
        (headings("pixel", "frame"), None, None),
        (headings("µm", "sec"), 1, 50),
        (headings("mm", "ms"), 1000, 50_000),
    ],
)
def test_spots_in_tracks_are_read_with_their_units(tmp_path, under_keys, um_per_unit, rate):
    spots = read(tmp_path, KEYS, *under_keys, *SPOTS)
    assert spots.table.drop("line").rows() == [("3", 2, 10.5, 20.25), ("3", 0, 8.5, 21)]
    assert (spots.um_per_unit, spots.stated_rate) == (um_per_unit, pytest.approx(rate))


def test_another_table_is_left_to_other_readers(tmp_path):
    assert read(tmp_path, "track,frame,x,y", "1,0,2,3") is None


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([*headings("inch", "frame"), *SPOTS], "in 'inch'"),
        ([*headings("pixel", "frame"), *SPOTS[2:]], "No spot is in a track"),
        ([*headings("pixel", "frame"), "ID1,1,0,1,near 4,1,0,0,0"], "line 5, x is 'near 4'"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_with_its_cause(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, KEYS, *lines)
