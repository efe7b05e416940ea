import pytest

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.specimens import one_sample_each, refuse_several_specimens, specimens_named, without_copies


@pytest.mark.parametrize(
    ("names", "specimens"),
    [
        ("x/Control/a.mp4 x/treated/a.mp4", ["control", "treated"]),
        ("ctrl1.avi ctrl2.avi KO1.avi", ["ctrl", "ko"]),
        ("x/DMSO/a.tif x/nocodazole/a.tif x/notes.txt", ["DMSO", "nocodazole"]),
        ("patient_01_a.mp4 Patient1_b.mp4 patient-02.mp4", ["patient 1", "patient 2"]),
        ("WellA01.avi well_B1.avi", ["well A1", "well B1"]),
        ("A1.mp4 A2.mp4 B1.mp4", []),  # the fields of two aliquots
        ("control/field1.mp4 control/field2.mp4", []),
        ("patient7/control.mp4 patient7/notes.csv", []),
        ("kowalski/drugstore.mp4 kowalski/afternoon.mp4", []),
    ],
)
def test_names_that_state_several_specimens(names, specimens):
    assert list(specimens_named(names.split())) == specimens


def test_fifty_patients_are_not_one_sample():
    with pytest.raises(InputError, match=r"patient 4; and 46 more.*coverslip batch"):
        refuse_several_specimens([f"patient{number}.mp4" for number in range(1, 51)])


def test_each_file_subfolder_or_group_is_a_sample():
    names = [
        "10.mp4",
        "2.csv.gz",
        "a.mp4",
        "a.avi",
        "b/1.png",
        "b/c/2.png",
        "b.mrxs",
        "w_red.tif",
        "w_blue.tif",
    ]
    assert list(one_sample_each(names, lambda loose: {"w": [n for n in loose if n[0] == "w"]}).items()) == [
        ("2", ["2.csv.gz"]),
        ("10", ["10.mp4"]),
        ("a.avi", ["a.avi"]),
        ("a.mp4", ["a.mp4"]),
        ("b", ["b/1.png", "b/c/2.png", "b.mrxs"]),
        ("w", ["w_red.tif", "w_blue.tif"]),
    ]


def test_a_copy_counts_once(tmp_path):
    files = []
    for name, content in {
        "a copy.mp4": b"same",
        "a.mp4": b"same",
        "b.mp4": b"diff",
        "c.mp4": b"other",
    }.items():
        (tmp_path / name).write_bytes(content)
        files.append(InputFile(tmp_path / name, name))
    kept, [warning] = without_copies(files, lambda file: file.name, lambda file: [file])
    assert kept == files[1:]
    assert (warning.source, warning.code) == ("a copy.mp4", "duplicate_file")
