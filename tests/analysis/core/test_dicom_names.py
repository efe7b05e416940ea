from hypothesis import given
from hypothesis import strategies as st

from analysis.core.dicom_names import neutral_names

WORDS = [
    "Doe",
    "19510203",
    "03_02_51",
    "file-1",
    "points",
    "mask",
    "2",
    "label",
    ".",
    "_",
    " ",
    ".csv",
    ".Doe",
]
NAMES = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map("".join).filter(lambda n: n.strip(". "))


def test_every_file_of_a_dicom_sample_loses_its_name_but_not_its_role():
    expected = {
        "Doe_19510203_letter.pdf": "file-3.pdf",
        "Doe.John": "file-2.bin",
        "Doe targets.mrk.json": "file-1_targets.mrk.json",
        "Doe.png": "file-1.png",
        "Doe_mask.png": "file-1_mask.png",
        "lesion 2.csv": "lesion 2.csv",
        "label.jpg": "label.jpg",
        "Doe/cut off.dcm": "folder-1/dicom-1.dcm",
    }
    assert neutral_names(dict.fromkeys(expected, False)) == expected


def test_other_samples_keep_their_names():
    files = {"Doe/a.mp4": False, "whole.zip": False, "cut off.xlsx": None}
    assert list(neutral_names(files).values()) == list(files)


@given(st.lists(st.tuples(st.sampled_from(["", "Doe/", "Doe/2/"]), NAMES).map("".join), max_size=8))
def test_new_names_are_distinct_tell_nothing_and_stay_as_they_are(names):
    files = dict.fromkeys(names, False) | {"Doe/IM1": True}
    new = neutral_names(files)
    assert len(set(new.values())) == len(files)
    assert not any(secret in name.lower() for name in new.values() for secret in ("doe", "1951", "_51"))
    again = neutral_names({new[name]: holds for name, holds in files.items()})
    assert list(again) == list(again.values())
