import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.vision.tiling import map_in_order, plan_tiles


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([16, 64, 128]))
def test_cores_cover_each_pixel_once_and_windows_keep_to_the_grid(width, height, side):
    covered = np.zeros((height, width), int)
    for core, window in plan_tiles((width, height), side, 32, 16):
        covered[core.y : core.y + core.height, core.x : core.x + core.width] += 1
        assert not any(value % 16 for value in window)
        assert window.x < core.x and window.x + window.width > core.x + core.width
        assert window.y < core.y and window.y + window.height > core.y + core.height
    assert (covered == 1).all()


def test_a_point_on_a_seam_belongs_to_one_tile():
    tiles = plan_tiles((128, 128), 64, 16, 16)
    assert [bool(tile.core.holds(np.array([64.0, 64.0]))) for tile in tiles] == [False, False, False, True]


def test_work_runs_on_every_thread_and_comes_back_in_order():
    all_started = threading.Barrier(3, timeout=20)

    def work(job):
        all_started.wait()
        return job * job

    assert list(map_in_order(work, range(9), 3)) == [n * n for n in range(9)]


def test_a_failure_stops_the_jobs_that_follow():
    started = []

    def work(job):
        started.append(job)
        raise KeyError(job)

    with pytest.raises(KeyError):
        list(map_in_order(work, range(10_000), 2))
    assert len(started) < 100
