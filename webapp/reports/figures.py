"""The charts and pictures of a report's PDF, as corrected."""

from pathlib import Path
from typing import Any

import polars as pl
from PIL import Image

from analysis.core.corrected import IS_ADDED
from analysis.core.result import Overlay
from analysis.report.svg import figure_svg
from analysis.run.corrections import with_corrections
from analysis.vision.overlays import JPEG_QUALITY, draw_overlay
from webapp.common.files import fetch
from webapp.reports.labels import labels_in
from webapp.reports.models import Report
from webapp.reports.tables import PLACE_COLUMNS, corrections_of, machine_findings

CHART_MM = 56  # high
PAGE_MM, HALF_PAGE_MM, TALLEST_MM = 174, 85, 100
WIDE = 1.7  # a picture this much wider than high, such as two panels, gets the whole page's width

Row = list[dict[str, Any]]


def chart_rows(report: Report, folder: Path) -> list[Row]:
    charts = []
    for index, figure in enumerate(figure for figure in report.assessment.figures if figure.headline):
        file = f"chart-{index}.svg"
        (folder / file).write_bytes(figure_svg(figure))
        charts.append({"file": file, "title": figure.title, "caption": figure.caption, "height": CHART_MM})
    return _in_rows([chart | {"is_wide": False} for chart in charts])


def picture_rows(report: Report, folder: Path) -> list[Row]:
    pictures, corrections = report.result.document.pictures, corrections_of(report)
    findings = pl.DataFrame()
    if pictures and (corrections or any(picture.finding for picture in pictures)):
        findings = with_corrections(machine_findings(report.result, columns=PLACE_COLUMNS), corrections)
        findings = findings.filter(~pl.col("excluded")).with_columns(is_added=IS_ADDED)
    titles = {label.value: label.title for label in labels_in(report)}
    shown = []
    for index, picture in enumerate(pictures):
        title, caption = picture.title, picture.caption
        if picture.finding:
            if (own := findings.filter(key=picture.finding)).is_empty():
                continue
            title += f": {titles.get(own['label'][0], own['label'][0])}"
        elif corrections and not picture.overlay:
            caption += " Drawn before the review."
        file = folder / f"picture-{index}{Path(picture.path).suffix}"
        if corrections and picture.overlay:
            _draw_again(report, picture.overlay, findings, file)
        else:
            fetch(f"{report.result.prefix}/{picture.path}", file)
        shown.append({"file": file.name, "title": title, "caption": caption} | _size_on_page(file))
    return _in_rows(shown)


def _draw_again(report: Report, overlay: Overlay, findings: pl.DataFrame, file: Path) -> None:
    parts = file.with_suffix("")
    for path in filter(None, (overlay.backdrop, overlay.outlines)):
        fetch(f"{report.result.prefix}/{path}", parts / path)
    labels = labels_in(report)
    draw_overlay(parts, overlay, findings.filter(source=overlay.source), labels).save(
        file, quality=JPEG_QUALITY
    )


def _size_on_page(file: Path) -> dict[str, Any]:
    with Image.open(file) as image:
        shape = image.width / image.height
    is_wide = shape > WIDE
    return {"is_wide": is_wide, "height": min(TALLEST_MM, (PAGE_MM if is_wide else HALF_PAGE_MM) / shape)}


def _in_rows(figures: Row) -> list[Row]:
    rows: list[Row] = []
    for figure in figures:
        if rows and len(rows[-1]) == 1 and not (figure["is_wide"] or rows[-1][0]["is_wide"]):
            rows[-1].append(figure)
        else:
            rows.append([figure])
    return rows
