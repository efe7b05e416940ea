import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.vision.linking import link


def linked(*paths, radius=10, max_gap=5):
    """Each path maps frames to places; gives the set of track numbers that each path received."""
    frames = np.array([frame for path in paths for frame in path])
    places = np.array([place for path in paths for place in path.values()], float)
    numbers = link(frames, places, search_radius=radius, max_gap=max_gap)
    return [set(part) for part in np.split(numbers, np.cumsum([len(path) for path in paths])[:-1])]


def test_crossing_objects_keep_their_identities():
    right = {n: (4.0 * n, 100 + 0.5 * n) for n in range(40)}
    left = {n: (158 - 4.0 * n, 101 + 0.5 * n) for n in range(40)}
    assert linked(right, left) == [{0}, {1}]


def test_a_still_object_keeps_its_track_while_another_hides_it():
    still = {n: (80.0, 50.0) for n in range(40) if not 19 <= n <= 21}
    passing = {n: (4.0 * n, 51.0) for n in range(40)}
    assert linked(passing, still) == [{0}, {1}]


def test_the_search_radius_grows_with_the_gap():
    before = {n: (6.0 * n, 0.0) for n in range(20)}
    after_gap = {n: (6.0 * n, 10.5) for n in range(24, 40)}
    at_once = {n: (6.0 * n, 10.5) for n in range(20, 40)}
    assert linked(before | after_gap) == [{0}]
    assert linked(before | at_once) == [{0, 1}]


def test_a_gap_over_the_limit_starts_a_new_track():
    assert linked(dict.fromkeys((*range(10), *range(15, 20)), (5.0, 5.0))) == [{0}]
    assert linked(dict.fromkeys((*range(10), *range(16, 20)), (5.0, 5.0))) == [{0, 1}]


def test_a_dense_field_is_linked_without_giving_up():
    rng = np.random.default_rng(0)
    count, frames = 4000, 20
    starts, speeds = rng.uniform(0, 1000, (count, 2)), rng.normal(0, 1, (count, 2))
    places = starts + np.arange(frames)[:, None, None] * speeds + rng.normal(0, 0.1, (frames, count, 2))
    numbers = link(np.repeat(np.arange(frames), count), places.reshape(-1, 2), search_radius=25, max_gap=3)
    numbers = numbers.reshape(frames, count)
    assert (numbers[1:] == numbers[:-1]).mean() > 0.98


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 30), st.integers(0, 30)), max_size=60))
def test_no_track_is_in_two_places_at_once(detections):
    rows = np.array(detections, int).reshape(-1, 3)
    numbers = link(rows[:, 0], rows[:, 1:].astype(float), search_radius=10, max_gap=2)
    assert len(set(zip(rows[:, 0], numbers, strict=True))) == len(rows)
    assert set(numbers) == set(range(len(set(numbers))))


def test_positions_must_be_finite():
    with pytest.raises(ValueError, match="finite"):
        link(np.array([0]), np.array([[np.nan, 0]]), search_radius=5, max_gap=1)
