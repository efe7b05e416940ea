"""The PDF that a lab sends out. The layout reads everything as data, so that no text becomes markup."""

import json
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import typst
from django.utils import timezone
from PIL import Image

from analysis.report import text
from analysis.report.rendering import parameters_as_used
from analysis.report.svg import figure_svg
from webapp.common.files import fetch, release_database
from webapp.common.templates import when
from webapp.reports.models import Report, Status

LAYOUT = Path(__file__).with_name("report.typ")
MAX_CHARTS = 4
MAX_PICTURES = 4
MAX_INPUTS = 6


def report_pdf(report: Report) -> bytes:
    content = _content(report)
    release_database()
    figures = [figure for figure in report.assessment.figures if figure.headline][:MAX_CHARTS]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index, figure in enumerate(figures):
            (folder / f"{index}.svg").write_bytes(figure_svg(figure))
            content["figures"].append(
                {"file": f"{index}.svg", "title": figure.title, "caption": figure.caption, "columns": 1}
            )
        for index, picture in enumerate(report.result.document.pictures[:MAX_PICTURES]):
            file = f"picture-{index}{Path(picture.path).suffix}"
            fetch(f"{report.result.prefix}/{picture.path}", folder / file)
            with Image.open(folder / file) as image:
                columns = 2 if image.width > 2.5 * image.height else 1
            content["figures"].append(
                {"file": file, "title": picture.title, "caption": picture.caption, "columns": columns}
            )
        (folder / "content.json").write_text(json.dumps(content))
        return bytes(typst.compile(str(shutil.copy(LAYOUT, folder)), root=name, font_paths=_fonts()))


@cache
def _fonts() -> typst.Fonts:
    """matplotlib's DejaVu Sans is on every installation; the machine's own fonts supply other scripts."""
    return typst.Fonts(font_paths=[str(Path(matplotlib.get_data_path()) / "fonts" / "ttf")])


def _content(report: Report) -> dict[str, Any]:
    analysis, document, identity = report.sample.declared, report.result.document, report.identity
    provenance = document.provenance
    parameters = parameters_as_used(analysis, document)
    inputs = ", ".join(file.name for file in provenance.inputs[:MAX_INPUTS])
    if len(provenance.inputs) > MAX_INPUTS:
        inputs += f" and {len(provenance.inputs) - MAX_INPUTS:,} more"
    return {
        "title": analysis.title,
        "accession": f"Accession {identity['accession']}"
        if identity["accession"]
        else f"Sample {identity['name']}",
        "version": f"Version {report.version}, {report.status}",
        "is_corrected": report.corrections.exists(),
        "standing": _standing(report),
        "signature": _signature(report),
        "identity": [
            ("Clinic", identity["clinic"]),
            ("Accession", identity["accession"] or text.MISSING),
            ("Subject code", identity["subject"] or text.MISSING),
            ("Sample", identity["name"]),
            ("Received", when(report.sample.created_at)),
            ("Analysed", when(report.result.created_at)),
            *parameters.pop("Sample", {}).items(),
        ],
        "summary": [
            {
                "title": m.title,
                "value": text.printed(m).value,
                "interval": text.printed(m).interval or text.MISSING,
                "limit": text.printed(m).limit,
                "note": m.note,
                "headline": m.headline,
            }
            for m in report.assessment.summary.values()
        ],
        "warnings": [
            f"{w.source}: {w.message}" if w.source else w.message for w in report.assessment.warnings
        ],
        "tables": [
            {
                "title": t.title,
                "header": t.header,
                "cells": [text.cell(c) for row in t.rows for c in row],
            }
            for t in report.assessment.tables
            if t.headline
        ],
        "figures": [],
        "notes": report.assessment.notes,
        "method": [
            *(pair for section in parameters.values() for pair in section.items()),
            ("Files", inputs),
            ("Findings corrected or confirmed", f"{report.corrections.count():,}"),
            ("Model", provenance.model),
            (
                "Software",
                f"Coverslip {provenance.coverslip_version}, {analysis.name} {provenance.analysis_version}",
            ),
        ],
        "versions": [
            (
                str(v.version),
                v.status.capitalize(),
                when(v.created_at),
                v.signature["name"] if v.signature else "",
            )
            for v in report.sample.reports.defer("assessment_json").order_by("version")
        ],
    }


def _standing(report: Report) -> str:
    if report.superseded_by:
        return f"Superseded by version {report.superseded_by.version}. Do not use this version."
    return {
        Status.APPROVED.value: "",
        Status.PRELIMINARY.value: "Preliminary. No manager has signed this report, and it may change.",
        Status.DISCARDED.value: "A draft that was discarded. Do not use this version.",
        Status.REJECTED.value: f"Rejected: {report.reason}",
    }[report.status]


def _signature(report: Report) -> list[str]:
    if not (report.signature and report.decided_at):
        return ["Not signed."]
    zone = timezone.localtime(report.decided_at).tzname()
    return [
        f"Signed electronically by {report.signature['name']} on {when(report.decided_at)} {zone}.",
        f"SHA-256 of what was signed: {report.signature['digest']}",
    ]
