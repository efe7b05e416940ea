import pytest
from playwright.sync_api import expect

from analysis.report.rendering import STATIC

pytestmark = pytest.mark.skipif(
    not (STATIC / "vendor").exists(), reason="needs the browser libraries: make install"
)

COLOUR_AT = """(stage, {x, y}) => [...stage.getContext("2d").getImageData(x, y, 1, 1).data].slice(0, 3)"""


def test_the_viewer_switches_channels_selects_cells_and_keeps_its_scale_true(page, found):
    page.goto((found.out / "report.html").as_uri())
    stage = page.get_by_role("application")
    expect(stage).to_have_attribute("data-scale", "20 µm")
    width, height = stage.evaluate("stage => [stage.clientWidth, stage.clientHeight]")
    scale = min(width / 384, height / 256)
    assert float(stage.get_attribute("data-scale-px")) == pytest.approx(20 / 0.32 * scale)

    cell = found.findings.filter(label="nucleoplasm").row(0, named=True)
    place = {"x": width / 2 + (cell["x"] - 192) * scale, "y": height / 2 + (cell["y"] - 128) * scale}
    red, green, _ = stage.evaluate(COLOUR_AT, place)
    assert green > red + 20
    page.get_by_label("Protein", exact=True).uncheck()
    assert stage.evaluate(COLOUR_AT, place)[1] < green - 20

    stage.click(position=place)
    expect(page.locator("#selection h2")).to_have_text(f"Cell {cell['key']}")
    expect(page.locator("#selection")).to_contain_text("Agrees. Nucleus over cytoplasm")
    stage.press("+")
    stage.press("+")
    expect(stage).to_have_attribute("data-scale", "10 µm")
    page.get_by_label("Each in grey").check()
    assert len(set(stage.evaluate(COLOUR_AT, {"x": width / 4, "y": height / 2}))) == 1
