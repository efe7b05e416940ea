import base64
import io

import numpy as np
from PIL import Image

from analysis.vision.previews import MAX_POINTS, MAX_SIDE_PX, blank_pane, marks, picture_pane


def test_a_large_picture_shrinks_but_keeps_its_colours_and_its_coordinates():
    pane = picture_pane(np.full((1000, 4000, 3), (250, 10, 10), np.uint8))
    picture = Image.open(io.BytesIO(base64.b64decode(pane.picture.partition(",")[2])))
    assert picture.size == (MAX_SIDE_PX, MAX_SIDE_PX // 4) and pane.box == (-0.5, -0.5, 4000, 1000)
    assert np.allclose(picture.getpixel((5, 5)), (250, 10, 10), atol=3)


def test_a_blank_pane_has_an_area_even_for_one_point():
    assert blank_pane(np.array([[10.0, 0], [110, 50]])).box == (0, -10, 120, 70)
    assert min(blank_pane(np.array([[3.0, 3]])).box[2:]) > 0


def test_long_paths_are_thinned_but_none_is_lost():
    lines = marks("Tracks", "#000000", [np.zeros((5 * MAX_POINTS, 2)), [1, 2], []], "path").lines
    assert len(lines) == 2 and len(lines[0]) <= MAX_POINTS and lines[1] == [(1, 2)]
