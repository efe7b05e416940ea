import polars as pl
import pytest
from playwright.sync_api import expect

from analysis.motility.synthetic.swimmers import Swimmer

COLOURED = """(canvas, [x, y, reach]) => {
  const { data } = canvas.getContext("2d").getImageData(x - reach, y - reach, 2 * reach, 2 * reach);
  return data.filter((value, n) => n % 4 === 3 && value).length;
}"""


@pytest.fixture(scope="module")
def report(analyze, video, population):
    return analyze(video(population("dbcdbaacdbdd", seconds=1.5)), um_per_px=0.5, fps=40)


def opened(page, run):
    page.goto((run.out / "report.html").as_uri())
    canvas = page.locator(".tracks canvas")
    expect(page.locator(".tracks-clock")).to_contain_text("Frame 0")
    return canvas


def on_screen(canvas, run, track, frame=0):
    x, y = run.tracks.filter(track=track, frame=frame).select("x", "y").row(0)
    left, top, width, _ = run.result.views[0].settings["box"]
    zoom = canvas.bounding_box()["width"] / width
    return {"x": (x - left + 0.5) * zoom, "y": (y - top + 0.5) * zoom}


def drawn(canvas, place, reach=30):
    return canvas.evaluate(COLOURED, [place["x"], place["y"], reach])


def test_a_click_on_a_track_selects_its_row_and_the_reverse(page, report):
    canvas = opened(page, report)
    track = report.cells.filter(pl.col("grade") == "d")["track"][1]
    place, row = on_screen(canvas, report, track), page.locator(f"tr[data-key='field.mp4:{track}']").first
    plain = drawn(canvas, place)
    canvas.click(position=place)
    expect(row).to_have_attribute("aria-selected", "true")
    canvas.click(position={"x": 3, "y": 3})
    expect(row).to_have_attribute("aria-selected", "false")
    assert drawn(canvas, place) == plain
    row.click()
    expect(row).to_have_attribute("aria-selected", "true")
    assert drawn(canvas, place) > 1.5 * plain


def test_trails_do_not_hide_heads_and_layers_switch_off(page, report):
    canvas = opened(page, report)
    place = on_screen(canvas, report, report.cells.filter(pl.col("grade") == "d")["track"][1])
    assert drawn(canvas, place) and not drawn(canvas, place, reach=5)
    page.locator(".tracks").get_by_label("d: immotile").uncheck()
    assert not drawn(canvas, place)
    page.locator(".tracks").get_by_label("d: immotile").check()
    page.locator(".tracks").get_by_label("Trails").select_option("none")
    page.locator(".tracks").get_by_label("Heads").uncheck()
    assert not drawn(canvas, place)


def test_the_video_plays_at_the_chosen_speed_and_steps_by_keyboard(page, report):
    canvas = opened(page, report)
    canvas.press("Shift+ArrowRight")
    expect(page.locator(".tracks-clock")).to_have_text("Frame 10 · 0.25 s")
    page.locator(".tracks").get_by_label("Speed").select_option("0.25")
    canvas.press("Space")
    expect(page.locator(".tracks-clock")).not_to_contain_text("Frame 10 ")
    assert page.locator(".tracks video").evaluate("video => [video.playbackRate, video.videoWidth]") == [
        0.25,
        416,
    ]


def test_a_table_plays_without_a_video(page, analyze, table):
    run = analyze(table([Swimmer((0, 0), 0, 30), Swimmer((0, 30), 0, 10)]), um_per_px=0.5, fps=50)
    canvas = opened(page, run)
    assert drawn(canvas, on_screen(canvas, run, 0, frame=50), reach=4)
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".tracks-clock")).not_to_contain_text("Frame 0 ")
