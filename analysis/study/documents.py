"""A study's report as files: one HTML page that needs no other, a PDF and a workbook."""

import tempfile
from dataclasses import asdict
from pathlib import Path

from analysis.io.tables.workbook import workbook_of
from analysis.report.standalone import standalone_page
from analysis.study.report import StudyReport
from analysis.study.sections import Section

TEMPLATES = Path(__file__).with_name("templates")
LAYOUT = Path(__file__).with_name("study.typ")
MAX_PRINTED_SAMPLES = 2000


def study_html(report: StudyReport) -> str:
    return standalone_page(TEMPLATES, "study/standalone.html", report=report)


def study_workbook(report: StudyReport) -> bytes:
    return workbook_of(report.exports())


def study_pdf(report: StudyReport) -> bytes:
    from analysis.report.typesetting import typeset

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        content = {
            "title": report.study.title,
            "subtitle": f"{report.study.analysis.title}. {report.standing}.",
            "sections": [_printed(section, folder / str(n)) for n, section in enumerate(report.sections)],
            "header": report.header,
            "samples": [asdict(row) for row in report.sample_rows(0, MAX_PRINTED_SAMPLES)],
            "unprinted": max(0, report.study.samples.height - MAX_PRINTED_SAMPLES),
        }
        return typeset(LAYOUT, content, folder)


def _printed(section: Section, pictures: Path) -> dict[str, object]:
    from analysis.report.svg import figure_svg
    from analysis.report.typesetting import table_parts

    figures = []
    for index, figure in enumerate(figure for figure in section.figures if figure.headline):
        file = pictures.with_name(f"{pictures.name}-{index}.svg")
        file.write_bytes(figure_svg(figure))
        figures.append({"file": file.name, "title": figure.title, "caption": figure.caption})
    tables = [
        {"title": table.title, "caption": table.caption, "parts": table_parts(table)}
        for table in section.tables
    ]
    heat_maps = list(map(asdict, section.heat_maps))
    return {
        "title": section.title,
        "notes": section.notes,
        "tables": tables,
        "figures": figures,
        "heat_maps": heat_maps,
    }
