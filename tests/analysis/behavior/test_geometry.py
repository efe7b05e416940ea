import numpy as np
import polars as pl
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from analysis.behavior.features.bins import fit_bins, locomotion_bins
from analysis.behavior.features.locomotion import advanced, locomotion, n_loc
from analysis.behavior.geometry.ray_casts import agent_rays, n_view, nearest_wall, neighbours, wall_rays
from analysis.behavior.geometry.vectors import directions, unit_vectors, wrapped

ELL = np.array([[0.0, 0], [100, 0], [100, 40], [40, 40], [40, 100], [0, 100]])
seeds = st.integers(0, 2**32 - 1)


def test_locomotion_and_rays_equal_the_published_tables(analyze, data):
    folder = data / "elephant_fish"
    run = analyze(folder / "reference/diff1_cleaned_first1001.csv", folder / "wall_polygon.csv")
    theirs = pl.read_csv(folder / "reference/diff1_locomotion_first1000.csv", separator=";").to_numpy()
    assert run.csv("locomotion")[:, 2:].to_numpy() == pytest.approx(theirs.reshape(-1, 3), abs=1e-4)
    rays = pl.read_csv(folder / "reference/diff1_rays.csv", infer_schema_length=None).to_numpy()
    ours = run.csv("rays").filter(pl.col("frame") % 180 == 0)[:, 2:].to_numpy()
    assert ours == pytest.approx(rays[:18, 6:], abs=1e-4)


@given(seeds)
def test_wall_rays_and_distances_agree_with_shapely_in_a_concave_arena(seed):
    rng, outline = np.random.default_rng(seed), shapely.Polygon(ELL)
    place, heading = rng.uniform(-10, 110, (1, 2)), rng.uniform(-4, 4, 1)
    point = shapely.Point(place[0])
    ends = place + 150 * unit_vectors(heading + np.linspace(-np.pi / 2, np.pi / 2, 15))
    hits = [point.distance(shapely.LineString([place[0], end]) & outline.exterior) for end in ends]
    assert wall_rays(place, heading, ELL, 150.0)[0] == pytest.approx(
        np.nan_to_num(1 - np.array(hits) / 150), abs=1e-4
    )
    signed = outline.exterior.distance(point) * (1 if outline.contains(point) else -1)
    assert nearest_wall(place, ELL)[0][0] == pytest.approx(signed)


def test_a_ray_into_a_corner_hits_and_rays_are_not_mirrored():
    rays = wall_rays(np.array([[10.0, 10]]), np.array([np.pi]), ELL, 200.0)[0]
    assert 200 * (1 - rays[[0, 7, 14]]) == pytest.approx([90, 10, 10], abs=1e-3)
    for heading in np.pi * np.array([-0.75, 0.25]):
        assert wall_rays(np.array([[10.0, 10]]), np.array([heading]), ELL, 200.0)[0, 7] > 0.7


def test_each_sector_sees_its_nearest_animal_and_none_sees_behind():
    centres = np.array([[[0.0, 0], [10, 0], [30, 0], [0, 20], [-5, 0], [np.nan, np.nan]]])
    rays = agent_rays(centres, np.zeros((1, 6)), 100.0)[0]
    assert {n: round(float(v), 3) for n, v in enumerate(rays[0]) if v} == {10: 0.9, 16: 0.8}
    assert np.isnan(rays[5]).all()
    assert neighbours(centres, 2)[0][0].tolist() == [[4, 1], [0, 4], [1, 0], [0, 4], [0, 1], [-1, -1]]


@given(seeds)
def test_a_step_and_its_locomotion_are_inverses(seed):
    rng = np.random.default_rng(seed)
    centres, headings = rng.normal(size=(2, 5, 2)), rng.uniform(-np.pi, np.pi, (2, 5))
    moved, turned = advanced(centres[0], headings[0], locomotion(centres, headings)[0])
    assert moved == pytest.approx(centres[1]) and turned == pytest.approx(headings[1])


def test_nloc_and_nview_are_in_the_animals_own_frame():
    centres, headings = np.array([[[0.0, 0], [3, 0]], [[0, -2], [3, 0]]]), np.full((2, 2), np.pi / 2)
    heads = (centres + np.array([0, 4]))[:, :, None]
    assert n_loc(heads, centres, headings)[0, 0] == pytest.approx([-2, np.pi, 0, 4, 0])
    distance, angle = n_view(heads, centres, headings, neighbours(centres, 1)[0])[0, 0, 0, 0]
    assert (distance, angle) == pytest.approx((5, directions(np.array([3, 4])) + 1.5 * np.pi))


def test_angles_either_side_of_the_seam_share_a_bin():
    rng = np.random.default_rng(0)
    angles = np.r_[rng.normal(np.pi, 0.1, 900), rng.normal(0, 0.1, 500), rng.normal(1.5, 0.1, 500)]
    bins = fit_bins(angles, True, [3]).bins
    assert len(set(bins.assign(np.array([3.1, -3.1, 3.2])))) == 1
    assert sorted(np.abs(wrapped(bins.centres))) == pytest.approx([0, 1.5, np.pi], abs=0.02)


def test_the_knee_finds_the_number_of_clumps():
    values = np.random.default_rng(0).normal(np.repeat([0, 10, 20, 30], 300), 0.5)
    assert fit_bins(values, False, range(2, 12)).bins.centres == pytest.approx([0, 10, 20, 30], abs=0.2)


def test_the_knees_of_real_fish_are_near_the_published_ones(load, data):
    tracks = load(data / "elephant_fish/sleap_1_diff1.h5").tracks
    moves = locomotion(tracks.centres, tracks.headings)[tracks.measured_steps]
    assert [len(knee.bins.centres) for knee in locomotion_bins(moves)] == pytest.approx([18, 26, 17], abs=3)
    fast = np.abs(moves[:, 0]) > 2
    assert 0.3 < (moves[fast, 0] < 0).mean() < 0.55  # they swim backwards, which is no flip
