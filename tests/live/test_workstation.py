"""A manager's whole task on real data, in one window: draw, analyse again, correct and sign."""

import os
import re
import shutil
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.viewer import Viewer
from webapp.local.programs import fetched

WINDOW = {"width": 1440, "height": 900}
PARTS = ["report-top", "viewer", "findings", "selection", "adding", "approve"]
COLOURS = """const [canvas] = arguments;
const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
return new Set(new Uint32Array(data.buffer)).size"""
IN_THE_WINDOW = """(ids) => ids.every((id) => {
  const {top, bottom, right} = document.getElementById(id).getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight && right <= innerWidth;
}) && document.documentElement.scrollHeight <= innerHeight"""


def middle_of(viewer, reach):
    left, top, width, height = viewer.box
    corners = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    return [(left + width * (0.5 + x * reach), top + height * (0.5 + y * reach)) for x, y in corners]


def counting_area(viewer):
    viewer.draw("Counting area", middle_of(viewer, 0.35))
    return "region"


def tumour_region(viewer):
    viewer.draw("Regions", middle_of(viewer, 0.3))
    viewer.root.get_by_label("Name", exact=True).fill("Tumor")
    return "regions"


def scale(viewer):
    viewer.take("Ruler")
    viewer.drag(*middle_of(viewer, 0.25)[:2])
    viewer.root.get_by_label("Its true length").fill("80")
    viewer.root.get_by_role("button", name="Set the scale").click()
    return "um_per_px"


def gland(viewer):
    viewer.draw("Gland outline", middle_of(viewer, 0.2))
    return "gland_outline"


def zone(viewer):
    viewer.draw("Zones", middle_of(viewer, 0.2))
    return "zones"


SAMPLES = {
    "motility": ("cases/motility", "square_pixels.mp4", {"um_per_px": 0.5, "fps": 49}, counting_area),
    "histology": ("data/histology/more/brca_m2c", "TCGA-OL-A6VQ.webp", {"um_per_px": 0.5}, tumour_region),
    "localization": ("data/localization/hpa_fields", "00070df0*", {}, scale),
    "prostate": ("data/prostate/nifti_native", "ProstateX-0005_[atd]*", {"psa": 8}, gland),
    "behavior": ("cases/behavior", "mouse_and_shadow.mp4", {"fps": 30, "end_frame": 300}, zone),
}


@pytest.fixture(scope="module")
def report_of(site, shared_data):
    """Gives the id of an analysis's first report."""
    member = site.add_user("member", "North", "member")

    @cache
    def analysed(analysis):
        folder, pattern, parameters, _ = SAMPLES[analysis]
        files = sorted((shared_data.parent / folder).glob(pattern))
        return member.finished(member.submit(analysis, files, parameters, accession=f"S-{analysis}"))[
            "report"
        ]

    return analysed


@pytest.fixture(scope="module")
def firefox(site):
    """Signed in. Playwright drives only its own build of Firefox, so Selenium drives this one."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("needs Firefox on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    driver = fetched("firefox-driver", ["geckodriver"], lambda: None) / "geckodriver"
    with webdriver.Firefox(options, webdriver.FirefoxService(str(driver))) as browser:
        browser.set_window_size(WINDOW["width"], WINDOW["height"] + 100)
        browser.implicitly_wait(60)
        client = site.add_user("firefox", "North", "manager")
        client.sign_in()
        browser.get(site.url)
        browser.add_cookie({"name": "coverslip", "value": client.cookies["coverslip"]})
        yield browser


@pytest.mark.parametrize("analysis", SAMPLES)
def test_in_firefox_the_viewer_paints_measures_and_fits_the_window(analysis, site, firefox, report_of):
    firefox.get(f"{site.url}/reports/{report_of(analysis)}/")
    canvas = firefox.find_element("css selector", ".pane canvas")
    firefox.find_element("css selector", "#findings [data-key] img").click()
    firefox.find_element("css selector", "#selection .facts")
    WebDriverWait(firefox, 60).until(lambda _: firefox.execute_script(COLOURS, canvas) > 10)
    firefox.find_element("xpath", "//button[.='Ruler']").click()
    webdriver.ActionChains(firefox).click_and_hold(canvas).move_by_offset(60, 80).release().perform()
    assert re.fullmatch(r"[\d.]+ (µm|mm|px)", firefox.find_element("css selector", "output").text)
    assert firefox.execute_script(f"return ({IN_THE_WINDOW})(arguments[0])", PARTS)
    if pictures := os.environ.get("COVERSLIP_SCREENSHOTS"):
        firefox.save_screenshot(Path(pictures, f"{analysis}-firefox.png"))


@pytest.mark.parametrize("analysis", SAMPLES)
def test_draw_analyse_again_correct_and_sign_without_scrolling(analysis, site, page, sign_in, report_of):
    api, first, draw = (
        sign_in(f"{analysis}-manager", "North", "manager"),
        report_of(analysis),
        SAMPLES[analysis][-1],
    )
    page.set_viewport_size(WINDOW)
    page.goto(f"{site.url}/reports/{first}/")
    page.get_by_role("application").first.wait_for()
    # The middle of a square that fits the pane is in any source's picture.
    parameter = draw(Viewer(page, (0, 0, 100, 100)))
    page.get_by_role("button", name="Analyse again").click()
    page.wait_for_url(lambda url: "/reports/" in url and first not in url)
    address = re.search(r"reports/[^/]+/", page.url)[0]
    assert api.call("GET", address)["provenance"]["parameters"][parameter]

    page.get_by_role("application").first.wait_for()
    page.keyboard.type("jx")
    expect(page.locator("#selection .excluded")).to_be_visible()
    assert page.evaluate(IN_THE_WINDOW, PARTS)
    page.locator("#approve").click()
    expect(page.locator("h1")).to_contain_text("Approved", timeout=60_000)
    assert [one["excluded"] for one in api.call("GET", f"{address}corrections/")["results"]] == [True]

    for scheme in ("light", "dark") if (pictures := os.environ.get("COVERSLIP_SCREENSHOTS")) else ():
        page.emulate_media(color_scheme=scheme)
        for number, tab in enumerate(page.get_by_role("tab").all()):
            tab.click()
            page.wait_for_timeout(2500 if number == 2 else 300)
            page.screenshot(path=Path(pictures, f"{analysis}-{scheme}-{number}.png"))
