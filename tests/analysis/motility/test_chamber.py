import cv2
import numpy as np
import pytest

from analysis.motility.detection.chamber import Chamber


def field(level=100, cells=250):
    rng = np.random.default_rng(0)
    frame = rng.normal(level, 2, (240, 320)).clip(0, 255).astype(np.uint8)
    for x, y in rng.integers(0, (320, 240), (30, 2)).tolist():
        cv2.circle(frame, (x, y), 5, cells, -1)
    return frame


@pytest.mark.parametrize("colour", [0, 16, 128, 235])
@pytest.mark.parametrize(
    ("top", "bottom", "left", "right"), [(40, 40, 0, 0), (0, 0, 0, 400), (9, 60, 100, 7)]
)
def test_bars_of_any_colour_are_cut_off_with_their_lettering(colour, top, bottom, left, right):
    frame = np.pad(field(), ((top, bottom), (left, right)), constant_values=colour)
    cv2.putText(frame, "REC", (frame.shape[1] - 60, frame.shape[0] - 8), 0, 0.7, 255, 2)
    chamber = Chamber.of(frame)
    assert (chamber.left, chamber.top, chamber.area_px) == (left, top, 320 * 240)


def test_an_eyepieces_circle_counts_by_its_own_area():
    disc = cv2.GaussianBlur(cv2.circle(np.zeros((240, 320)), (160, 120), 110, 1, -1), (0, 0), 2)
    chamber = Chamber.of((field() * (0.1 + 0.9 * disc)).astype(np.uint8))
    assert chamber.area_px == pytest.approx(np.pi * 107**2, rel=0.02)
    assert chamber.holds(np.array([(110.0, 110), (5, 5)])).tolist() == [True, False]


def test_dark_field_a_flat_background_and_a_counting_grid_are_all_chamber():
    flat = np.where(field() == 250, 30, 190).astype(np.uint8)
    grid = field()
    grid[50::60], grid[51::60], grid[:, 50::60], grid[:, 51::60] = 10, 10, 10, 10
    for frame in (field(level=0), field(level=12), flat, grid, flat * 0):
        assert Chamber.of(frame).area_px == 320 * 240
