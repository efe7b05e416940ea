"""`report.html`: one file that opens anywhere, with no server and no network."""

import base64
import hashlib
import json
import mimetypes
import posixpath
import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from analysis.core.contract import Analysis
from analysis.core.findings import LISTED_FILE, LISTED_FINDINGS
from analysis.core.registry import analyses
from analysis.core.result import REPORT_FILE, Result, View
from analysis.report.rendering import (
    FILTERS,
    STATIC,
    TEMPLATES,
    browser_settings,
    parameters_as_used,
    viewer_scripts,
)

MAX_EMBEDDED_VIEW_BYTES = 24 * 1024**2


def write_report(folder: Path, analysis: Analysis, result: Result) -> None:
    views = _views_that_fit(folder, result)
    findings = LISTED_FINDINGS.validate_json((folder / LISTED_FILE).read_bytes())
    settings = browser_settings(analysis, result) | {
        "findings": [
            f.model_dump() | {"thumbnail": f"data:image/jpeg;base64,{f.thumbnail}"} for f in findings
        ],
        "views": [view.model_dump() for view in views],
        "files": {path: _data_url(folder / path) for view in views for path in view.files.values()},
    }
    page = standalone_page(
        TEMPLATES,
        "report/standalone.html",
        analysis=analysis,
        result=result,
        settings=settings,
        parameters=parameters_as_used(analysis, result),
        file_url=lambda path: _data_url(folder / path),
    )
    (folder / REPORT_FILE).write_text(page, encoding="utf-8")


def standalone_page(templates: Path, name: str, **context: object) -> str:
    """Render a template that extends `report/page.html`."""
    return _environment(templates).get_template(name).render(context)


@cache
def _environment(templates: Path) -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([templates, TEMPLATES])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(FILTERS)
    environment.globals.update(
        styles=cache(lambda *names: Markup("".join(_stylesheet(STATIC / "report" / n) for n in names))),
        import_map=_import_map,
        plotly=cache(lambda: Markup(_data_url(STATIC / "vendor" / "plotly-cartesian.min.js"))),
    )
    return environment


def _views_that_fit(folder: Path, result: Result) -> list[View]:
    views, room = [], MAX_EMBEDDED_VIEW_BYTES
    for view in result.views:
        size = sum((folder / path).stat().st_size for path in view.files.values())
        if view.embeddable and size <= room:
            views.append(view)
            room -= size
    return views


def _data_url(path: Path, content: bytes | None = None) -> str:
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return f"data:{kind};base64,{base64.b64encode(content or path.read_bytes()).decode()}"


@cache
def _import_map(*entries: str) -> dict[str, Markup]:
    """Each module that these import, once, under its static path: a data: URL has no folder to start from."""
    viewers = {path: file for one in analyses().values() for path, file in viewer_scripts(one).items()}
    modules: dict[str, str] = {}

    def add(path: str) -> str:
        def bare(match: re.Match[str]) -> str:
            imported = posixpath.normpath(f"{path}/../{match[1]}")
            return f'from "{add(imported)}";'

        if path not in modules:
            file = viewers.get(path, STATIC / path)
            source = re.sub(r'from "(\.[^"]+)";', bare, file.read_text(encoding="utf-8"))
            modules[path] = _data_url(file, source.encode())
        return path

    for entry in entries:
        add(entry)
    content = json.dumps({"imports": modules})
    digest = base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()
    return {"json": Markup(content), "hash": Markup(f"sha256-{digest}")}


def _stylesheet(path: Path) -> str:
    source = path.read_text(encoding="utf-8")
    return re.sub(r'url\("(\.[^"]+)"\)', lambda m: f'url("{_data_url(path.parent / m[1])}")', source)
