"""The page and the tools that all five viewers share, on a synthetic table of animals."""

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from analysis.core.polygons import parse_named
from analysis.core.registry import get_analysis
from analysis.run.pipeline import analyze
from tests.support.viewer import Viewer

SQUARE = [(120, 120), (200, 120), (200, 200), (120, 200)]
OVERFLOW = (
    "() => ['Width', 'Height'].map((s) => document.documentElement[`scroll${s}`] > window[`inner${s}`])"
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workstation")
    angles = {(animal, frame): 3 * animal + frame / 40 for animal in (0, 1) for frame in range(250)}
    rows = (
        f"{a},{f},{200 + 100 * np.cos(t):.2f},{200 + 100 * np.sin(t):.2f}" for (a, f), t in angles.items()
    )
    (folder / "circles.csv").write_text("\n".join(["animal,frame,x,y", *rows]))
    result = analyze(
        get_analysis("behavior"), [folder / "circles.csv"], folder / "out", {"fps": 25, "overlay_s": 1}
    )
    return (folder / "out/report.html").as_uri(), result.views[0].settings["box"]


@pytest.fixture
def viewer(page, report):
    page.goto(report[0])
    return Viewer(page, report[1])


def zones(viewer):
    return {name: np.array(corners) for name, corners in parse_named(viewer.edits()["zones"])}


def test_a_region_is_drawn_named_edited_and_deleted(page, viewer):
    viewer.draw("Zones", SQUARE)
    viewer.root.get_by_label("Name", exact=True).fill("nest; <b>")
    viewer.drag((200, 200), (240, 230))
    viewer.drag((160, 120), (160, 100))
    wanted = [SQUARE[0], (160, 100), SQUARE[1], (240, 230), SQUARE[3]]
    assert zones(viewer) == {"nest <b>": pytest.approx(np.array(wanted), abs=1)}

    viewer.drag((120, 200), (260, 150))
    expect(page.locator(".viewer-foot")).to_contain_text("would cross")
    assert zones(viewer)["nest <b>"][-1] == pytest.approx(SQUARE[3], abs=1)
    page.get_by_role("button", name="Delete the zone").click()
    expect(page.locator(".edits")).to_be_hidden()


def test_a_polygon_whose_sides_cross_is_not_closed(page, viewer):
    viewer.draw("Zones", [SQUARE[0], SQUARE[2], SQUARE[1], SQUARE[3]])
    expect(page.locator(".viewer-foot")).to_contain_text("sides cross")
    viewer.canvas.press("Backspace")
    page.get_by_role("button", name="Finish").click()
    assert len(zones(viewer)["zone 1"]) == 3


def test_the_ruler_measures_and_sets_the_scale(page, viewer):
    viewer.take("Ruler")
    viewer.drag((130, 120), (250, 280))
    assert float(page.locator("output").inner_text().removesuffix(" px")) == pytest.approx(200, abs=1)
    page.get_by_label("Its true length").fill("10")
    page.get_by_role("button", name="Set the scale").click()
    expect(page.locator("output")).to_have_text("10 cm")
    assert float(viewer.edits()["cm_per_px"]) == pytest.approx(0.05, rel=0.01)


def test_tabs_are_remembered_and_a_chart_loads_only_when_it_is_looked_at(page, viewer):
    assert page.evaluate(OVERFLOW) == [False, False] and not page.evaluate("() => 'Plotly' in window")
    page.get_by_role("tab", name="Charts").click()
    page.reload()
    expect(page.locator("[data-chart] .main-svg").first).to_be_visible(timeout=30_000)
    expect(viewer.root).to_be_hidden()
    page.get_by_role("tab", name="Review").click()
    page.get_by_role("button", name="Full screen").click()
    assert viewer.root.bounding_box()["width"] > page.viewport_size["width"] - 20


def test_the_dark_theme_can_be_read(page, viewer):
    page.emulate_media(color_scheme="dark")
    page.locator("#findings [data-key]").first.click()
    assert page.evaluate("() => getComputedStyle(document.body).backgroundColor") == "rgb(17, 24, 30)"
    assert not [(one["id"], one["nodes"][0]["html"]) for one in Axe().run(page).response["violations"]]


@pytest.mark.parametrize("size", [(390, 800), (1024, 768)])
def test_by_touch_a_pinch_zooms_a_tap_selects_and_nothing_scrolls_sideways(browser, report, size):
    with browser.new_context(viewport={"width": size[0], "height": size[1]}, has_touch=True) as context:
        page = context.new_page()
        page.goto(report[0])
        viewer = Viewer(page, report[1])
        viewer.canvas.tap(position=viewer.on_screen((300, 200)))
        expect(page.locator("#selection h2")).to_contain_text("Bout 0:")

        def pixels_a_unit():
            length = float(page.locator(".scale-bar").inner_text().split()[0])
            return page.locator(".scale-bar div").bounding_box()["width"] / length

        before, (x, y), touch = pixels_a_unit(), viewer.on_page((200, 200)), context.new_cdp_session(page)
        for kind, apart in (("touchStart", 30), ("touchMove", 60), ("touchMove", 90), ("touchEnd", 0)):
            points = [{"x": x + side * apart, "y": y, "id": side + 1} for side in (-1, 1) if apart]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert pixels_a_unit() / before == pytest.approx(3, rel=0.02)
        for tab in page.get_by_role("tab").all():
            tab.tap()
            assert not page.evaluate(OVERFLOW)[0]
