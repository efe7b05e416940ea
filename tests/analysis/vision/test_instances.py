import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.draw import ellipse
from skimage.measure import regionprops

from analysis.vision.instance_scores import count_close_pairs, matched_overlaps, pair_centres
from analysis.vision.instances import find_peaks, gather_votes, paint_outlines, summits_of, trace_outlines
from analysis.vision.outlines import even_outlines, measure_outlines


@given(st.floats(5, 14), st.floats(1, 2), st.floats(-1.5, 1.5))
def test_an_ellipse_measures_as_in_scikit_image_and_paints_back(width, stretch, turn):
    mask = np.zeros((80, 90), np.int32)
    mask[ellipse(38.3, 47.6, width, width * stretch, rotation=turn)] = 1
    outlines = trace_outlines(mask, 1)
    ours, theirs = measure_outlines(outlines), regionprops(mask)[0]
    assert ours["centre"][0] == pytest.approx(theirs.centroid[::-1], abs=0.25)
    assert ours["area"][0] == pytest.approx(theirs.area, abs=1)
    assert ours["length"][0] == pytest.approx(theirs.axis_major_length, rel=0.03)
    assert ours["width"][0] == pytest.approx(theirs.axis_minor_length, rel=0.03)
    assert matched_overlaps(mask, paint_outlines(outlines, np.array([1]), mask.shape))[0] > 0.94


@given(arrays(np.int32, (9, 11), elements=st.integers(0, 3)))
def test_any_mask_gives_an_outline_for_exactly_the_ids_in_it(mask):
    outlines = trace_outlines(mask, 4)
    assert np.isfinite(outlines).all((1, 2)).tolist() == [(mask == id).any() for id in (1, 2, 3, 4)]


def test_the_largest_piece_is_outlined_and_its_hole_filled():
    mask = np.zeros((30, 30), np.int32)
    mask[2:14, 2:14], mask[6:9, 6:9], mask[20:23, 20:23] = 1, 0, 1
    assert measure_outlines(trace_outlines(mask, 1))["area"][0] == pytest.approx(144, abs=1)


def test_an_edge_lies_between_pixels_where_the_map_crosses_zero():
    y, x = np.mgrid[:40, :40]
    inside = (7.3 - np.hypot(x - 20.2, y - 19.6)).astype(np.float32)
    outline = trace_outlines((inside > 0).astype(np.int32), 1, inside)[0]
    assert np.hypot(*(outline - (20.2, 19.6)).T) == pytest.approx(7.3, abs=0.06)


def test_touching_objects_are_split_by_where_their_pixels_point():
    y, x = np.mgrid[:12, :30]
    offsets = np.stack([np.where(x < 10, 5, 20) - x, 6 - y]).astype(np.float32)
    ids = gather_votes(np.ones((12, 30), np.float32), offsets, np.array([[5.0, 6], [20, 6]]), 4)
    assert (ids == np.where(x < 10, 1, 2)).all()


def test_only_the_higher_of_two_close_peaks_counts():
    heat = np.zeros((20, 30), np.float32)
    heat[5, 7], heat[5, 9], heat[15, 20], heat[15, 3] = 0.9, 0.8, 0.5, 0.1
    assert find_peaks(heat, 0.2, 3).tolist() == [[7, 5], [20, 15]]


def test_respacing_keeps_a_rings_area_whichever_way_it_runs():
    square = np.array([[0, 0], [10, 0], [10, 7], [0, 7]])
    outlines, areas = even_outlines(np.vstack([square, square[::-1] + 50]), np.array([0, 4, 8]))
    assert areas.tolist() == [70, -70]
    assert shapely.area(shapely.polygons(outlines)) == pytest.approx(70, rel=1e-4)


def test_centres_are_paired_first_and_cut_after():
    # The middle two lie 1 apart, but the cheapest pairing of all four leaves them apart.
    true, found = np.array([[0.0, 0], [10, 0]]), np.array([[9.0, 0], [19, 0]])
    assert len(pair_centres(true, found, 3)[0]) == 0
    assert len(pair_centres(true[1:], found, 3)[0]) == count_close_pairs(true, found, 3) == 1


def test_overlaps_of_a_half_or_less_do_not_match():
    true = np.array([[1, 1, 1, 1, 0, 2, 2]])
    assert matched_overlaps(true, np.array([[5, 5, 5, 0, 0, 3, 0]])).tolist() == [0.75]


@pytest.mark.parametrize(
    ("saddle", "reach", "summits"), [(0.5, 16, [1, 1, 1]), (0.4, 16, [0, 1, 2]), (0.5, 9, [0, 1, 2])]
)
def test_peaks_join_the_highest_on_their_ridge_unless_a_valley_or_distance_parts_them(saddle, reach, summits):
    heat = np.zeros((30, 30), np.float32)
    np.fill_diagonal(heat[4:21, 4:21], saddle)
    heat[[4, 12, 20], [4, 12, 20]] = 0.6, 0.9, 0.55
    assert summits_of(heat, find_peaks(heat, 0.52, 3), reach, np.full(3, 0.8)).tolist() == summits
