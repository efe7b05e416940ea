import numpy as np
import pytest

from analysis.motility.cells.measuring import measure_cells
from analysis.motility.parameters import MotilityParameters
from analysis.motility.synthetic.swimmers import Swimmer
from analysis.motility.tracking.tracks import Recording, Track

TIMES = np.arange(200) / 50


def filmed(*paths):
    """Cells of a filmed field with these paths in µm, under a detector's noise."""
    rng = np.random.default_rng(0)
    noisy = [path + rng.normal(0, 0.03, path.shape) + 100 * n for n, path in enumerate(paths)]
    tracks = [Track(str(n), np.arange(len(path)), 2 * path) for n, path in enumerate(noisy)]
    recording = Recording("field", "field", tracks, max(map(len, paths)), video=object())
    return measure_cells([recording], MotilityParameters(um_per_px=0.5, fps=50), None)


@pytest.mark.parametrize(
    ("swimmer", "grade"),
    [
        (Swimmer((0, 0), 1, 3.5), "d"),  # carried
        (Swimmer((0, 0), 1, 3.5, 0, 0.8, 5), "c"),
        (Swimmer((0, 0), 1, 12, 6), "c"),  # round and round, 2 µm from a point
        (Swimmer((0, 0), 1, 5.5), "b"),
    ],
)
def test_a_slow_head_is_motile_only_if_it_beats_circles_or_progresses(swimmer, grade):
    [cell] = filmed(swimmer.path(TIMES))
    assert (cell.grade, max(cell.grade_shares)) == (grade, 1)


def test_a_place_that_hops_between_two_touching_heads_is_immotile():
    hopping = np.outer(np.arange(200) // 7 % 2, (3, 2.0))
    assert filmed(hopping)[0].grade_shares == [0, 0, 0, 1]


def test_frames_that_each_come_twice_are_no_hops():
    twice = [Swimmer((0, 0), 0, speed, 0, 1.5, 4).path(TIMES[::2].repeat(2)) for speed in (0, 7, 30)]
    assert [cell.grade for cell in filmed(*twice)] == ["c", "b", "a"]


def test_a_beat_that_grows_moves_a_cell_from_d_to_c_by_degrees():
    cells = filmed(*(Swimmer((0, 0), 0, 2, 0, swing, 5).path(TIMES) for swing in np.arange(0.2, 0.9, 0.02)))
    immotile = np.array([cell.grade_shares[3] for cell in cells])
    assert (immotile[0], immotile[-1]) == (1, 0)
    assert np.abs(np.diff(immotile)).max() < 0.2


def test_erratic_cells_get_the_same_grades_whole_and_in_clips():
    rng = np.random.default_rng(0)
    headings = rng.normal(0, 0.55, (40, 500)).cumsum(axis=1)
    paths = (1.3 * np.stack([np.cos(headings), np.sin(headings)], axis=2)).cumsum(axis=1)
    whole, clips = (
        np.mean([cell.grade_shares for cell in filmed(*paths.reshape(-1, length, 2))], axis=0)
        for length in (500, 50)
    )
    assert 0.3 < whole[0] < 0.7
    assert clips == pytest.approx(whole, abs=0.03)
