import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.histology.inputs.white_balance import balanced, estimate_white


@given(st.tuples(*[st.integers(110, 250)] * 3))
def test_open_glass_is_white_whatever_the_lamp_and_a_white_border_is_not_glass(tissue, lamp):
    glass = np.pad(tissue.rgb[:96, :96], ((0, 0), (0, 48), (0, 0)), constant_values=250)
    lit = np.rint(glass * np.array(lamp) / 250).astype(np.uint8)
    white = estimate_white([np.pad(lit, ((0, 64), (0, 0), (0, 0)), constant_values=255)])
    assert white == pytest.approx(lamp, abs=1)
    assert np.abs(balanced(lit, white) - glass * (255 / 250)).max() < 3


def test_the_palest_tissue_is_not_taken_for_glass():
    stain = np.random.default_rng(0).uniform(0.25, 1.5, (40, 40, 1)).repeat(4, 0).repeat(4, 1)
    rgb = (240 * np.exp(-stain * [0.36, 0.85, 0.39])).astype(np.uint8)
    assert rgb[..., 1].max() < 195 and estimate_white([rgb]) == pytest.approx([240] * 3, rel=0.1)


def test_a_dark_field_is_left_dark():
    assert estimate_white([np.full((40, 40, 3), (5, 10, 160), np.uint8)]).tolist() == [255] * 3
