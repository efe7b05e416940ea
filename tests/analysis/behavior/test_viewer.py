import shlex

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

INK = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, n) => n % 4 === 3 && value).length;
}"""


@pytest.fixture(scope="module")
def swapped(table, circling):
    centres, headings = circling(2)
    centres[120:], headings[120:] = centres[120:, ::-1], headings[120:, ::-1]
    return table(
        centres, headings, edit=lambda rows: rows.with_columns(pl.format("<b>{}", "animal").alias("animal"))
    )


@pytest.fixture(scope="module")
def report(analyze, swapped):
    return analyze(swapped, fps=25)


def opened(page, run):
    page.goto((run.out / "report.html").as_uri())
    expect(page.locator(".tracks-clock")).to_contain_text("Frame")
    return page.locator(".arena .tracks-stage canvas").first


def click(canvas, run, x, y):
    left, top, width, _ = run.result.views[0].settings["box"]
    zoom = canvas.bounding_box()["width"] / width
    canvas.click(position={"x": (x - left) * zoom, "y": (y - top) * zoom})


def test_a_click_selects_a_bout_a_row_seeks_and_rays_show_on_demand(page, report):
    canvas = opened(page, report)
    click(canvas, report, 100, 200)
    expect(page.locator("tr[data-key='<b>1:0']").first).to_have_attribute("aria-selected", "true")
    page.locator("tr[data-key='<b>0:120']").first.click()
    expect(page.locator(".tracks-clock")).to_have_text("Frame 120 · 4.80 s")
    plain = canvas.evaluate(INK)
    page.get_by_label("Rays of").select_option(label="<b>0")
    assert canvas.evaluate(INK) > 1.5 * plain


def test_what_is_drawn_and_swapped_becomes_parameters_that_work(page, report, analyze, swapped):
    canvas = opened(page, report)
    for tool, corners in (
        ("Draw the arena", [(90, 90), (310, 90), (310, 310), (90, 310)]),
        ("Draw a zone", [(200, 90), (310, 90), (310, 310), (200, 310)]),
    ):
        page.get_by_role("button", name=tool).click()
        for corner in corners:
            click(canvas, report, *corner)
        page.get_by_role("button", name="Finish").click()
    page.locator(".arena").get_by_label("Crossing").select_option(index=1)
    page.get_by_role("button", name="Swap from frame 120 on").click()
    values = dict(
        word.split("=", 1) for word in shlex.split(page.locator(".arena-edits code").inner_text())[1::2]
    )
    again = analyze(swapped, fps=25, **values)
    assert not {"jumps", "doubtful_crossings", "arena_estimated"} & set(again.warnings)
    assert again.summary["wall_distance"] == pytest.approx(110 - 100 * np.sqrt(8) / np.pi, abs=2)
    assert again.csv("zones")["zone_share"].sum() == pytest.approx(100, abs=2)


def test_a_video_plays_only_the_frames_that_were_analysed(page, analyze, video, circling):
    canvas = opened(page, analyze(video(*circling(1, 100)), start_frame=50, end_frame=70, fps=25))
    page.wait_for_function("document.querySelector('.arena video').currentTime >= 2")
    canvas.press("Space")
    expect(page.locator(".tracks-clock")).not_to_contain_text("Frame 50 ")
    page.wait_for_timeout(1200)
    assert 2 <= page.locator(".arena video").evaluate("video => video.currentTime") < 3.2
