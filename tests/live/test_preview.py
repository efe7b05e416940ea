"""The form's preview and its errors, in a browser."""

import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)


@pytest.fixture
def tracks(tmp_path):
    """Eight tracks, one above the other, which span 0 to 700 both ways."""
    rows = (f"{track},{f},{10 * f},{100 * track}\n" for track in range(8) for f in range(71))
    (tmp_path / "sperm.csv").write_text("track,frame,x,y\n" + "".join(rows))
    return tmp_path / "sperm.csv"


def beside(page, parameter):
    return page.locator(f"[data-parameter={parameter}]:visible .field-error")


def test_what_is_drawn_takes_effect_and_is_submitted(site, page, sign_in, tracks):
    client = sign_in("drawer", "North", "member")
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto(f"{site.url}/samples/new/")
    page.set_input_files("#file-input", tracks)
    preview = page.locator("#preview")
    expect(preview).to_contain_text("Tracks (8)")
    canvas = preview.locator("canvas")

    def click(x, y):
        size = canvas.bounding_box()
        zoom = min(size["width"], size["height"]) / 840
        across, down = size["width"] / 2 + (x - 350) * zoom, size["height"] / 2 + (y - 350) * zoom
        canvas.click(position={"x": across, "y": down})

    preview.get_by_role("button", name="Region").click()
    for corner in [(-30, -30), (730, -30), (730, 250), (-30, 250), (-30, -30)]:
        click(*corner)
    preview.get_by_role("button", name="Ruler").click()
    click(0, 500), click(700, 500)
    preview.get_by_label("Its true length").fill("350")
    page.keyboard.press("Enter")  # which must not submit the form
    preview.get_by_role("button", name="Set the scale").click()
    expect(page.locator("#doubts")).to_be_hidden()
    preview.get_by_role("button", name="Select").click()
    expect(preview).to_contain_text("Tracks (3)")

    rate = page.locator("[name='parameters.fps']:enabled")
    rate.fill("0")
    expect(beside(page, "fps")).to_contain_text("“Capture rate” is '0': it should be greater")
    page.route("**/previews/", lambda route: route.abort())
    rate.fill("50")
    expect(preview).to_contain_text("The preview could not follow. The server cannot be reached.")
    expect(beside(page, "fps")).to_have_count(0)
    page.locator("#submit").click()
    page.wait_for_url(re.compile("/reports/"))
    given = client.call("GET", "samples/")["results"][0]["jobs"][0]["parameters"]
    assert given["um_per_px"] == pytest.approx(0.5, rel=0.01)
    corners = [corner.split(",") for corner in given["region"].split()]
    assert np.allclose(np.array(corners, float), [(-30, -30), (730, -30), (730, 250), (-30, 250)], atol=4)


def test_a_failed_samples_page_uses_titles_and_the_api_names(site, page, sign_in, tmp_path):
    client = sign_in("failer", "South", "member")
    cv2.imwrite(str(tmp_path / "um_per_px.png"), np.full((64, 64, 3), 200, np.uint8))
    job = client.finished(client.submit("histology", [tmp_path / "um_per_px.png"], {}))
    assert "Set um_per_px" in job["error"]["message"]
    page.goto(f"{site.url}/samples/{job['sample']}/")
    expect(page.locator("#job")).to_contain_text(re.compile(r"um_per_px\.png.*Set “Pixel size”"))
    expect(beside(page, "um_per_px")).to_contain_text("Set “Pixel size”")

    page.locator("[name='parameters.um_per_px']").fill("7")
    page.get_by_text("Analysis options").click()
    page.locator("[name='parameters.clusters']").fill("many")
    page.get_by_role("button", name="Analyse again").click()
    expect(beside(page, "clusters")).to_have_text(re.compile("^“Clusters” is 'many': it should be"))
    expect(beside(page, "um_per_px")).to_have_text(re.compile(r"^“Pixel size” is '7': [^“]*2\.$"))

    for message, expected in {
        "Check the clusters; set features to stain.": "Check the clusters; set “Cluster on” to stain.",
        "Fix patch_size and bins, `clusters`.": "Fix “Texture patch” and “Texture bins”, “Clusters”.",
        "clusters/patch_size.csv: It has no bins.": "clusters/patch_size.csv: It has no bins.",
    }.items():
        reword = """async (message) => (await import("/static/site/field-errors.js"))
            .inTitles(document.getElementById("rerun"), message)"""
        assert page.evaluate(reword, message) == expected
