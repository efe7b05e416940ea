import numpy as np
import polars as pl
import pytest
from PIL import Image

from analysis.core.labels import Label
from analysis.vision.overlays import RING_PX, draw_overlay, write_picture

LABELS = [Label("red", "Red", "#ff0000"), Label("blue", "Blue", "#0000ff")]
FINDINGS = pl.DataFrame({"key": ["a", "b"], "label": ["red", "red"], "x": [110.0, 140.0], "y": [20.0, 20.0]})
SQUARE = np.array([[0, 0], [8, 0], [8, 8], [0, 8]])
OUTLINES = {key: SQUARE + np.array([x, y]) for key, _, x, y in FINDINGS.iter_rows()}


def written(folder, findings=FINDINGS, **options):
    backdrop = np.zeros((100, 160, 3), np.uint8)
    place = {"origin": (100, 0), "zoom": 2}
    return write_picture(
        folder, "a/1.jpg", backdrop, findings, LABELS, source="s", title="", **place, **options
    )


def colour_about(picture, x, y):
    brightest = np.asarray(picture)[y - 1 : y + 2, x - 1 : x + 2].max(axis=(0, 1))
    return "none" if brightest.max() < 30 else ["red", "green", "blue"][brightest.argmax()]


@pytest.mark.parametrize(
    "options", [{}, *({"outlines": OUTLINES, "style": style} for style in ("outline", "filled", "path"))]
)
def test_a_picture_is_drawn_again_with_findings_relabelled_excluded_and_added(tmp_path, options):
    picture = written(tmp_path, **options)
    with Image.open(tmp_path / picture.path) as first:
        assert [colour_about(first, x, 40) for x in (20, 80)] == ["red", "red"]
    corrected = pl.DataFrame(
        {"key": ["a", "new"], "label": "blue", "x": [110.0, 160.0], "y": 20.0, "is_added": [False, True]}
    )
    again = draw_overlay(tmp_path, picture.overlay, corrected, LABELS)
    assert [colour_about(again, x, 40) for x in (20, 80, 120 + RING_PX - 1)] == ["blue", "none", "blue"]


@pytest.mark.parametrize("outlines", [None, {}, {"a": np.empty((0, 2))}])
def test_a_source_without_findings_is_its_backdrop(tmp_path, outlines):
    picture = written(tmp_path, FINDINGS.clear(), outlines=outlines)
    with Image.open(tmp_path / picture.path) as drawn:
        assert not np.asarray(drawn).any()
