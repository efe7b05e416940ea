import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.motility.declaration import ANALYSIS
from analysis.motility.experts.dtw import dtw
from analysis.motility.experts.segments import cut
from analysis.motility.kinematics.measures import even_path
from analysis.motility.model import load_experts
from analysis.motility.synthetic.swimmers import Swimmer
from analysis.motility.training.experts import align, k_medoids
from tests.support.motility import labelled_cells, swim_modes

STARTER = load_experts(ANALYSIS.starter_model)
TIMES = np.arange(300) / 50


def vote(points):
    return STARTER.vote([cut(even_path(TIMES, points))])[0]


def along_x(*values):
    return np.column_stack([values, np.zeros(len(values))])[None].astype(float)


def test_dtw_forgives_timing_but_must_start_at_both_first_points():
    assert dtw(along_x(0, 1, 2, 2), along_x(0, 0, 1, 2)).item() == 0
    assert dtw(along_x(5, 0, 0), along_x(0, 0, 0)).item() == 5
    assert dtw(along_x(0, 3, 1), along_x(1, 1, 4)).item() == 6


def test_cluster_numbers_are_aligned_and_medoids_found():
    assert align(np.array([0, 0, 1, 1, 2, 2]), np.array([2, 2, 0, 1, 1, 1]), 3).tolist() == [2, 0, 1]
    points = np.array([0, 1, 2, 10, 11, 12, 30, 31, 32.0])
    assert sorted(k_medoids(np.abs(points[:, None] - points), 3, np.random.default_rng(0))) == [1, 4, 7]


@given(st.integers(0, 1000), st.floats(0, 6.2), st.sampled_from([1, -1]))
def test_segments_ignore_place_heading_and_mirroring(seed, angle, mirror):
    points = np.random.default_rng(seed).normal(0.1, 0.5, (len(TIMES), 2)).cumsum(axis=0)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-mirror * np.sin(angle), mirror * np.cos(angle)]])
    first, second = (cut(even_path(TIMES, p)) for p in (points, points @ turn + 50))
    for view in ("features", "on_axis", "to_end"):
        np.testing.assert_allclose(getattr(first, view), getattr(second, view), atol=1e-6)


@pytest.mark.parametrize(("fps", "um_per_px"), [(20, 1.0), (30, 0.25), (60, 0.5), (120, 0.1)])
def test_patterns_do_not_depend_on_rate_or_magnification(analyze, table, population, fps, um_per_px):
    file = table(population("aabbccd"), fps=fps, um_per_px=um_per_px)
    cells = analyze(file, fps=fps, um_per_px=um_per_px).csv("cells")
    expected = ["progressive"] * 4 + ["non-progressive"] * 2
    assert cells["pattern"].to_list() == [*expected, "immotile"]
    for expert in ("kinematics", "axis", "dtw"):
        assert cells[f"vote_{expert}"].to_list() == [*expected, None]


def test_the_pattern_follows_a_cell_that_sets_off():
    points = np.column_stack([45 * np.maximum(TIMES - 3, 0), np.sin(30 * TIMES)])
    names = [STARTER.names[cluster] for cluster in vote(points).along]
    assert names[:4] == ["non-progressive"] * 4 and names[-4:] == ["progressive"] * 4


def test_the_intermediate_cluster_labels_segments_but_never_a_cell():
    votes = [vote(Swimmer((0, 0), 0, v, turn, 2, 3).path(TIMES)) for v in (6, 9, 15, 30) for turn in (0, 4)]
    assert any("intermediate" in [STARTER.names[cluster] for cluster in o.along] for o in votes)
    assert {name for o in votes for name in (o.pattern, *o.votes)} == {"progressive", "non-progressive"}


@pytest.mark.parametrize(("speed", "pattern"), [(4.5, "non-progressive"), (5.5, "progressive")])
def test_patterns_turn_progressive_where_grade_b_starts(speed, pattern):
    assert vote(Swimmer((0, 0), 0, speed, 0, 1.5, 5).path(TIMES)).votes == (pattern,) * 3


def test_it_takes_two_experts_each_on_its_own_scale_to_flag_a_cell():
    cell = cut(even_path(TIMES, Swimmer((0, 0), 0, 35, 0, 2, 6).path(TIMES)))
    usual = STARTER.vote([cell])[0]
    distances = usual.anomaly_scores * STARTER.limits
    flags = [
        STARTER.model_copy(update={"limits": list(distances * factors)}).vote([cell])[0].anomalous
        for factors in ((0.9, 1.1, 1.1), (0.9, 1.1, 0.9), (1.1, 0.9, 0.9))
    ]
    assert (usual.anomalous, *flags) == (False, False, True, True)


def test_the_starter_matches_the_published_method_with_all_votes_varying(shared_data):
    together, *alone = labelled_cells(STARTER)
    assert sum(together.right) >= 26
    assert all(sum(expert.right) >= 22 for expert in alone)  # a constant vote gets 14


def test_simulated_swim_modes_are_told_apart(shared_data):
    assert all(np.mean(tally.right) >= 0.9 for tally in swim_modes())
