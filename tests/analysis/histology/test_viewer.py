import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from analysis.histology.declaration import ANALYSIS
from analysis.histology.labels import LABELS, cluster_colour
from tests.support.viewer import Viewer, serve_viewer

SHOWS_COLOUR = """([colour, reach]) => {
  const canvas = document.querySelector(".pane canvas");
  const corner = [canvas.width / 2 - reach, canvas.height / 2 - reach];
  const {data} = canvas.getContext("2d").getImageData(...corner, 2 * reach, 2 * reach);
  const wanted = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const matches = (at) => data[at + 3] > 60 && wanted.every((v, c) => Math.abs(data[at + c] - v) < 6);
  return new Uint32Array(data.buffer).some((_, pixel) => matches(4 * pixel));
}"""


@pytest.fixture
def centred(page, run, tissue):
    """A viewer on one lymphocyte, the only nucleus, in the very middle of its image."""
    x, y, _ = tissue.truth.filter(
        pl.col("x").is_between(40, 340), pl.col("y").is_between(40, 280), type="inflammatory"
    ).row(0)
    crop = tissue.rgb[round(y) - 40 : round(y) + 40, round(x) - 40 : round(x) + 40]
    found = run(("one.png", crop), ("one.csv", "x,y,label\n40,40,<b>mine</b>"))
    serve_viewer(page, ANALYSIS, found.out)
    page.wait_for_function(SHOWS_COLOUR, arg=[LABELS[1].colour, 60])
    return page


def test_an_outline_follows_the_colouring_and_a_reviewers_label(centred):
    centred.evaluate("() => state.setCorrections([{key: '1-1', label: 'epithelial'}])")
    centred.wait_for_function(SHOWS_COLOUR, arg=[LABELS[0].colour, 60])
    assert not centred.evaluate(SHOWS_COLOUR, [LABELS[1].colour, 60])
    Viewer(centred, (0, 0, 80, 80)).layer("Colour").select_option("2")
    centred.wait_for_function(SHOWS_COLOUR, arg=[cluster_colour(1), 60])
    centred.get_by_label("<b>mine</b>").uncheck()
    centred.wait_for_function(f"(arg) => !({SHOWS_COLOUR})(arg)", arg=[cluster_colour(1), 60])


def test_mouse_and_keyboard_select_and_add_in_the_images_pixels(centred):
    canvas = centred.get_by_role("application")
    canvas.press("Enter")
    expect(centred.locator("#selection h2")).to_have_text("Nucleus 1-1")
    canvas.click(modifiers=["Shift"])
    expect(centred.locator("#selection h2")).to_have_text("Nothing selected")
    centred.evaluate(
        "() => { state.adding = true; state.addEventListener('add', (e) => (window.added = e.detail)) }"
    )
    canvas.press("Enter")
    assert centred.evaluate("() => added") == {
        "source": "one",
        "x": pytest.approx(39.5),
        "y": pytest.approx(39.5),
    }


def test_from_afar_a_density_map_shows_without_fetching_nuclei_and_the_scale_bar_is_true(page, run, tissue):
    wide = np.full((320, 12_000, 3), 245, np.uint8)
    wide[:, 5808:6192] = tissue.rgb
    found = run(("wide.bmp", wide))
    served = serve_viewer(page, ANALYSIS, found.out)
    frame = page.locator(".stage")
    expect(frame).to_have_attribute("data-mode", "density")
    assert not [name for name, _ in served if name.endswith(".nuclei")]
    expect(page.locator(".scale-bar")).to_have_text("1 mm")
    bar = page.locator(".scale-bar div").bounding_box()["width"]
    assert bar / frame.evaluate("frame => frame.clientWidth") == pytest.approx(1000 / 6000, rel=0.01)
    page.locator("#findings [data-key]").first.click()
    expect(frame).to_have_attribute("data-mode", "outlines")
    page.wait_for_function(SHOWS_COLOUR, arg=["#111111", 200])
