import pytest
from playwright.sync_api import expect

from tests.support.viewer import Viewer


def test_the_viewer_switches_channels_selects_cells_and_keeps_its_scale_true(page, found):
    page.goto((found.out / "report.html").as_uri())
    viewer = Viewer(page, (0, 0, 384, 256))
    expect(page.locator(".scale-bar")).to_have_text("20 µm")
    assert page.locator(".scale-bar div").bounding_box()["width"] == pytest.approx(
        20 / 0.32 * viewer.scale, abs=0.1
    )

    cell = found.findings.filter(label="nucleoplasm").row(0, named=True)
    place = cell["x"], cell["y"]
    red, green, _ = viewer.colour_at(place)
    assert green > red + 20
    page.get_by_label("Protein", exact=True).uncheck()
    assert viewer.colour_at(place)[1] < green - 20

    viewer.click(place)
    expect(page.locator("#selection h2")).to_have_text(f"Cell {cell['key']}")
    viewer.canvas.press("+")
    viewer.canvas.press("+")
    expect(page.locator(".scale-bar")).to_have_text("5 µm")
    page.get_by_label("Each in grey").check()
    assert page.get_by_role("application").count() > 1 and len(set(viewer.colour_at((192, 128)))) == 1
