import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.polygons import parse_corners, parse_named

coordinates = st.integers(-(10**6), 10**6).map(lambda tenths: tenths / 10)


@given(st.lists(st.tuples(coordinates, coordinates), min_size=3, max_size=9))
def test_corners_as_typed_and_as_python_prints_them(corners):
    assert parse_corners(" ".join(f"{x},{y}" for x, y in corners)) == parse_corners(str(corners)) == corners


@pytest.mark.parametrize("text", ["0,0 1,1", "0,0 1,1 2", "0,5,0 1,1 2,2", "a,b 1,1 2,2"])
def test_what_is_no_polygon(text):
    with pytest.raises(ValueError, match="a polygon is"):
        parse_corners(text)


def test_names_repeat_only_where_they_may():
    text = "Tumor: 0,0 9,0 9,5; Tumor: 1,1 2,2 3,1;"
    assert [name for name, _ in parse_named(text, may_repeat=True)] == ["Tumor", "Tumor"]
    with pytest.raises(ValueError, match="its own name"):
        parse_named(text)
