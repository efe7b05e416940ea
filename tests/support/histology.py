"""A result's slide viewer in a Playwright page, with its files answered from disk."""

from pathlib import Path

from playwright.sync_api import Page, Route

import analysis.report
from analysis.core.result import View
from analysis.histology.labels import LABELS

STATIC = Path(analysis.report.__file__).parent / "static"
_ORIGIN = "http://localhost/"
_PAGE = """<!doctype html><link rel="stylesheet" href="report/base.css">
<link rel="stylesheet" href="report/viewers/slide.css"><main id="viewer"></main>"""
_MOUNT = """async ([view, labels]) => {
  const loadLibrary = (name) => new Promise((onload, onerror) => document.head.append(
    Object.assign(document.createElement("script"), {src: `vendor/${name}`, onload, onerror})));
  window.host = {url: (path) => path, loadLibrary, labels, corrections: new Map(), added: [], picked: []};
  host.select = (key, {additive}) => host.picked.push([key, additive]);
  host.add = (place) => host.added.push({...place, key: "added", label: "spindle"});
  const {mount} = await import("./report/viewers/slide.js");
  window.slide = await mount(document.getElementById("viewer"), view, host);
}"""


def open_viewer(page: Page, out: Path, view: View) -> list[tuple[str, int]]:
    """Gives a list that grows by the path and size of each answer. No request leaves the browser."""
    served = []

    def answer(route: Route) -> None:
        name = route.request.url.removeprefix(_ORIGIN)
        if not name:
            return route.fulfill(content_type="text/html", body=_PAGE)
        path = STATIC / name if (STATIC / name).exists() else out / name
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
    page.evaluate(_MOUNT, [view.model_dump(mode="json"), [vars(label) for label in LABELS]])
    return served
