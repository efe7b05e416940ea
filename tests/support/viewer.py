"""Driving a viewer in a Playwright page, by places in its source."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import Locator, Page, Position, Route

from analysis.core.contract import Analysis
from analysis.core.result import REPORT_FILE, RESULT_FILE, Result
from analysis.report.rendering import STATIC, viewer_scripts

Place = tuple[float, float]

_ORIGIN = "http://localhost/"
_PIXELS = """(canvas, [{x, y}, reach]) => {
  const corner = [x, y].map((at) => at * devicePixelRatio - reach);
  const {data} = canvas.getContext("2d").getImageData(...corner, 2 * reach || 1, 2 * reach || 1);
  return reach ? data.filter((value, n) => n % 4 === 3 && value).length : [...data].slice(0, 3);
}"""
_START = """async (views) => {
  const {startReport} = await import("/report/report.js");
  const settings = JSON.parse(document.getElementById("report-settings").textContent);
  Object.assign(settings, {views, viewer: `/${settings.viewer}`});
  window.state = startReport(settings, {url: (path) => `/result/${path}`}).state;
}"""


class Viewer:
    """The first pane, while it fits `box`: left, top, width and height."""

    def __init__(self, page: Page, box: Sequence[float], pixel_centre: float = 0.0) -> None:
        self.page, self.box, self.pixel_centre = page, box, pixel_centre
        self.root = page.locator("#viewer")
        self.canvas = self.root.get_by_role("application").first
        self.canvas.wait_for()

    @property
    def scale(self) -> float:
        width, height = self._size()
        return min(width / self.box[2], height / self.box[3])

    def on_screen(self, place: Place) -> Position:
        scale, (left, top, across, down) = self.scale, self.box
        (width, height), (x, y) = self._size(), (value + self.pixel_centre for value in place)
        return {
            "x": width / 2 + (x - left - across / 2) * scale,
            "y": height / 2 + (y - top - down / 2) * scale,
        }

    def on_page(self, place: Place) -> Place:
        corner, inside = self.canvas.bounding_box(), self.on_screen(place)
        assert corner
        return corner["x"] + inside["x"], corner["y"] + inside["y"]

    def click(self, place: Place) -> None:
        self.page.mouse.click(*self.on_page(place))

    def drag(self, start: Place, end: Place) -> None:
        self.page.mouse.move(*self.on_page(start))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_page(end), steps=3)
        self.page.mouse.up()

    def take(self, tool: str) -> None:
        self.root.get_by_role("group", name="Tools").get_by_role("button", name=tool).click()

    def draw(self, tool: str, corners: Sequence[Place]) -> None:
        self.take(tool)
        for corner in (*corners, corners[0]):
            self.click(corner)

    def layer(self, title: str) -> Locator:
        self.root.locator("details.menu").evaluate("menu => (menu.open = true)")
        return self.root.get_by_label(title, exact=True)

    def ink(self, place: Place, reach: int = 30) -> int:
        """How many pixels are painted within `reach` screen pixels."""
        return int(self.canvas.evaluate(_PIXELS, [self.on_screen(place), reach]))

    def colour_at(self, place: Place) -> list[int]:
        return list(self.canvas.evaluate(_PIXELS, [self.on_screen(place), 0]))

    def edits(self) -> dict[str, str]:
        """The parameters that report.html says to set."""
        options = shlex.split(self.page.locator(".edits code").text_content() or "")[1::2]
        return {name: value for name, _, value in (option.partition("=") for option in options)}

    def _size(self) -> Place:
        width, height = self.canvas.evaluate("canvas => [canvas.clientWidth, canvas.clientHeight]")
        return width, height


def serve_viewer(page: Page, analysis: Analysis, out: Path) -> list[tuple[str, int]]:
    """Open a result with a viewer that report.html cannot embed. The page's `state` is the report's.

    Gives a list that grows by the path and size of each answer. No request leaves the browser.
    """
    served = []
    html = re.sub(
        r'<meta http-equiv[^>]*>|<script type="module".*?</script>', "", (out / REPORT_FILE).read_text()
    )
    html = html.replace('<div class="stills"', '<div id="viewer"></div><div hidden')

    def answer(route: Route) -> None:
        name = route.request.url.removeprefix(_ORIGIN)
        if not name:
            return route.fulfill(content_type="text/html", body=html)
        is_result = name.startswith("result/")
        path = (
            out / name.removeprefix("result/")
            if is_result
            else viewer_scripts(analysis).get(name, STATIC / name)
        )
        if "range" not in route.request.headers:
            served.append((name, path.stat().st_size))
            return route.fulfill(path=path)
        first, last = map(int, route.request.headers["range"].removeprefix("bytes=").split("-"))
        served.append((name, last - first + 1))
        with path.open("rb") as file:
            file.seek(first)
            return route.fulfill(status=206, body=file.read(last - first + 1))

    page.route("**/*", answer)
    page.goto(_ORIGIN)
    views = Result.model_validate_json((out / RESULT_FILE).read_bytes()).views
    page.evaluate(_START, [view.model_dump(mode="json") for view in views])
    page.get_by_role("application").wait_for()
    return served
