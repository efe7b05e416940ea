import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.motility.tracking.drift import measure_drift
from analysis.motility.tracking.tracks import Track

FRAMES = np.arange(60)
seeds, noises = st.integers(0, 2**32 - 1), st.sampled_from([0, 0.05, 0.2])


def drift_among(velocities, rng, noise):
    paths = FRAMES[:, None] * velocities[:, None] + rng.normal(0, noise, (len(velocities), len(FRAMES), 2))
    return measure_drift([Track("", FRAMES, path) for path in paths], tolerance=0.8)


def random_headings(rng, count, speeds):
    headings = rng.uniform(0, 2 * np.pi, count)
    return rng.uniform(*speeds, (count, 1)) * np.column_stack([np.cos(headings), np.sin(headings)])


@given(seeds, st.integers(4, 300), st.sampled_from([(0.1, 0.4), (0.3, 2), (1, 1)]), noises)
def test_swimmers_that_happen_to_agree_are_not_drift(seed, count, speeds, noise):
    rng = np.random.default_rng(seed)
    assert drift_among(random_headings(rng, count, speeds), rng, noise).speed == 0


def test_a_stage_that_speeds_up_and_slows_down_is_drift_and_no_beat():
    pan = np.column_stack([2 * FRAMES + 8 * np.sin(FRAMES / 4), FRAMES * 0])
    drift = measure_drift([Track("", FRAMES, pan + 30 * n) for n in range(6)], tolerance=0.8)
    np.testing.assert_allclose(drift.offsets, pan, atol=0.01)


@given(seeds, st.integers(0, 40), st.integers(10, 30), st.floats(0.2, 2), noises)
def test_a_flow_that_still_cells_share_is_found_among_swimmers(seed, swimmers, still, speed, noise):
    rng = np.random.default_rng(seed)
    flow = random_headings(rng, 1, (speed, speed))[0]
    velocities = np.vstack([random_headings(rng, swimmers, (0.3, 2)), np.zeros((still, 2))]) + flow
    assert drift_among(velocities, rng, noise).offsets[-1] / FRAMES[-1] == pytest.approx(flow, abs=0.02)
