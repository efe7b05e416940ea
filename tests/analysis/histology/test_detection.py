import cv2
import numpy as np
import pytest

from analysis.histology.model import OFFSET_UNIT_PX, Maps
from analysis.histology.segmentation.detection import detect
from analysis.histology.segmentation.focus import Focus
from analysis.vision.outlines import outline_areas


@pytest.mark.parametrize(("saddle", "blur", "count"), [(0.65, 0.1, 1), (0.3, 0.1, 2), (0.65, 4, 2)])
def test_two_centres_without_a_valley_are_one_nucleus_unless_blur_may_have_filled_it(saddle, blur, count):
    y, x = np.indices((64, 64), np.float32)
    to_centre = np.where(x < 32, 26, 37) - x, 32 - y
    inside = np.where((abs(x - 31.5) < 12) & (abs(y - 31.5) < 4), 1.0, -1.0)
    heat = np.interp(np.hypot(*to_centre), (0, 4, 6, 7), (0.8, saddle, saddle, 0.01))
    shape = np.array([inside, np.log(heat / (1 - heat)), *np.divide(to_centre, OFFSET_UNIT_PX)], np.float32)
    rgb = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8), (0, 0), blur)
    rgb = cv2.GaussianBlur(np.where(inside[..., None] > 0, rgb // 4, rgb), (0, 0), blur)
    found = detect(Maps(shape, *[None] * 6), 0.5, Focus(rgb))
    assert outline_areas(found.outlines) == pytest.approx([24 * 8 / count] * count, rel=0.03)
