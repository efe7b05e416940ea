from pathlib import Path

import pytest

from analysis.core.errors import InputError
from analysis.io.tables.splits import Splits


def test_splits_as_people_type_them():
    splits = Splits("donor", ("train", "validation", "test"))
    cells = (None, " ", "Training", "VAL", "Test ")
    assert [splits.add(cell, None, []) for cell in cells] == ["train"] * 3 + ["validation", "test"]


@pytest.mark.parametrize(
    ("split", "donor", "file", "cause"),
    [
        ("test", " d  1", "b.mp4", "The donor  d  1 is in both the train and the test rows"),
        ("test", None, "x/../a.mp4", "The file a.mp4 is in both"),
        ("train", "D 2", "a.mp4", "also listed under another donor"),
        ("validation", "D 2", "b.mp4", "Write train or test"),
    ],
)
def test_a_leak_is_refused(split, donor, file, cause):
    splits = Splits("donor")
    splits.add("train", "D 1", [Path("a.mp4")])
    with pytest.raises(InputError, match=cause):
        splits.add(split, donor, [Path(file)])
