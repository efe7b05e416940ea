import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from analysis.histology.labels import LABELS, cluster_colour
from tests.support.histology import STATIC, open_viewer

pytestmark = pytest.mark.skipif(
    not (STATIC / "vendor/openseadragon.min.js").exists(), reason="needs the browser libraries: make install"
)

SHOWS_COLOUR = """([colour, reach]) => {
  const canvas = document.querySelector(".slide-overlay");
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
    open_viewer(page, found.out, found.result.views[0])
    page.wait_for_function(SHOWS_COLOUR, arg=[LABELS[1].colour, 60])
    return page


def test_an_outline_follows_the_colouring_and_a_reviewers_label(centred):
    centred.evaluate("host.corrections.set('1-1', {label: 'epithelial'}); slide.refresh()")
    centred.wait_for_function(SHOWS_COLOUR, arg=[LABELS[0].colour, 60])
    assert not centred.evaluate(SHOWS_COLOUR, [LABELS[1].colour, 60])
    centred.get_by_label("Given label").check()
    centred.wait_for_function(SHOWS_COLOUR, arg=[cluster_colour(1), 60])
    centred.get_by_label("<b>mine</b>").uncheck()
    centred.wait_for_function(f"(arg) => !({SHOWS_COLOUR})(arg)", arg=[cluster_colour(1), 60])


def test_mouse_and_keyboard_select_and_add_in_the_images_pixels(centred):
    canvas = centred.get_by_role("application")
    canvas.click(modifiers=["Shift"])
    canvas.press("Enter")
    canvas.click(position={"x": 5, "y": 5})
    assert centred.evaluate("host.picked") == [["1-1", True], ["1-1", False], [None, False]]
    centred.evaluate("host.adding = true")
    canvas.press("Enter")
    (added,) = centred.evaluate("host.added")
    assert (added["source"], added["x"], added["y"]) == ("one", pytest.approx(39.5), pytest.approx(39.5))


def test_from_afar_a_density_map_shows_without_fetching_nuclei_and_the_scale_bar_is_true(page, run, tissue):
    wide = np.full((320, 12_000, 3), 245, np.uint8)
    wide[:, 5808:6192] = tissue.rgb
    found = run(("wide.bmp", wide))
    served = open_viewer(page, found.out, found.result.views[0])
    frame = page.locator(".slide-frame")
    expect(frame).to_have_attribute("data-mode", "density")
    assert not [name for name, _ in served if name.endswith(".nuclei")]
    expect(page.locator(".slide-scale")).to_have_text("500 µm")
    bar = page.locator(".slide-scale-bar").bounding_box()["width"]
    assert bar / frame.evaluate("frame => frame.clientWidth") == pytest.approx(500 / 6000, rel=0.01)
    one = found.findings.filter(label="inflammatory").row(0, named=True)
    page.evaluate("(focus) => slide.showSelection(new Set([focus.key]), focus)", one)
    expect(frame).to_have_attribute("data-mode", "outlines")
    page.wait_for_function(SHOWS_COLOUR, arg=["#ffffff", 20])
