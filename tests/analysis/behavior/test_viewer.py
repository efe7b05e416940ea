import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.viewer import Viewer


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
    expect(page.locator(".clock")).to_contain_text("Frame")
    return Viewer(page, run.result.views[0].settings["box"])


def test_a_click_selects_a_bout_a_row_seeks_and_rays_show_on_demand(page, report):
    viewer = opened(page, report)
    viewer.click((100, 200))
    expect(page.locator("tr[data-key='<b>1:0']").first).to_have_attribute("aria-selected", "true")
    page.locator("tr[data-key='<b>0:120']").first.click()
    expect(page.locator(".clock")).to_have_text("Frame 120 · 4.80 s")
    plain = viewer.ink((200, 200), reach=300)
    viewer.layer("Rays of").select_option(label="<b>0")
    assert viewer.ink((200, 200), reach=300) > 1.2 * plain


def test_what_is_drawn_and_swapped_becomes_parameters_that_work(page, report, analyze, swapped):
    viewer = opened(page, report)
    viewer.draw("Arenas", [(90, 90), (310, 90), (310, 310), (90, 310)])
    viewer.draw("Zones", [(200, 90), (310, 90), (310, 310), (200, 310)])
    viewer.take("Identities")
    viewer.root.get_by_label("Crossing").select_option(index=1)
    page.get_by_role("button", name="Swap from frame 120 on").click()
    viewer.root.get_by_text("All checked").click()
    again = analyze(swapped, fps=25, **viewer.edits())
    assert again.parameters.identities_checked
    assert not {"jumps", "doubtful_crossings", "arena_estimated"} & set(again.warnings)
    assert again.summary["wall_distance"] == pytest.approx(110 - 100 * np.sqrt(8) / np.pi, abs=2)
    assert again.csv("zones")["zone_share"].sum() == pytest.approx(100, abs=2)


def test_a_video_plays_only_the_frames_that_were_analysed_and_counts_time_from_them(
    page, analyze, video, circling
):
    viewer = opened(page, analyze(video(*circling(1, 100)), start_frame=50, end_frame=70, fps=25))
    expect(page.locator(".clock")).to_have_text("Frame 50 · 0.00 s")
    page.wait_for_function("() => document.querySelector('video').currentTime >= 2")
    viewer.canvas.press("Space")
    expect(page.locator(".clock")).not_to_contain_text("Frame 50 ")
    page.wait_for_timeout(1200)
    assert 2 <= page.locator("video").evaluate("video => video.currentTime") < 3.2
