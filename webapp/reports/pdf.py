"""The PDF that a lab sends out."""

import io
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.utils import timezone
from PIL import Image

from analysis.core.result import Measurement
from analysis.report import text
from analysis.report.rendering import parameters_as_used
from analysis.report.typesetting import table_parts, typeset
from webapp.common.files import release_database
from webapp.common.templates import when
from webapp.reports.figures import chart_rows, picture_rows
from webapp.reports.labels import labels_in
from webapp.reports.models import Letterhead, Report, Status

LAYOUT = Path(__file__).with_name("report.typ")
MAX_INPUTS = 24
MAX_WARNINGS = 100
LOGO_MM = (55, 18)  # the most width and height


def report_pdf(report: Report) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        content = _content(report) | _letterhead(report, folder) | {"pictures": picture_rows(report, folder)}
        release_database()
        return typeset(LAYOUT, content | {"charts": chart_rows(report, folder)}, folder)


def _content(report: Report) -> dict[str, Any]:
    analysis, document, identity = report.sample.declared, report.result.document, report.identity
    assessment, provenance = report.worded, document.provenance
    parameters = parameters_as_used(analysis, document)
    warnings = list(map(str, assessment.warnings))
    versions = report.sample.reports.exclude(status=Status.DISCARDED).defer("assessment_json")
    has_overlays = any(picture.overlay for picture in document.pictures)
    return {
        "title": analysis.title,
        "clinic": identity["clinic"],
        "accession": f"Accession {identity['accession']}"
        if identity["accession"]
        else f"Sample {identity['name']}",
        "version": f"Version {report.version}, {report.status}",
        "standing": _standing(report),
        "signature": _signature(report),
        "identity": [
            ("Accession", identity["accession"] or text.MISSING),
            ("Subject code", identity["subject"] or text.MISSING),
            ("Requested by", identity.get("requester") or text.MISSING),
            ("Sample", identity["name"]),
            ("Received", when(report.sample.created_at)),
            ("Analysed", when(report.result.created_at)),
            *([] if report.result.model.is_starter else [("Labels by", "The lab's own model")]),
            *parameters.pop("Sample", {}).items(),
        ],
        "summary": list(map(_measurement, assessment.summary.values())),
        "warnings": _first(warnings, MAX_WARNINGS),
        "tables": [
            {"title": table.title, "caption": table.caption, "parts": table_parts(table)}
            for table in assessment.tables
            if table.headline
        ],
        "legend": [asdict(label) for label in labels_in(report) if has_overlays],
        "notes": assessment.notes,
        "method": [
            *(pair for section in parameters.values() for pair in section.items()),
            ("Review", _review(report)),
            ("Model", provenance.model),
            (
                "Software",
                f"Coverslip {provenance.coverslip_version}, {analysis.name} {provenance.analysis_version}",
            ),
        ],
        "files": _first([file.name for file in provenance.inputs], MAX_INPUTS),
        "versions": [
            (
                str(v.version),
                v.status.capitalize(),
                when(v.created_at),
                v.signature["name"] if v.signature else "",
            )
            for v in versions.order_by("version")
        ],
    }


def _measurement(measurement: Measurement) -> dict[str, Any]:
    shown = text.printed(measurement)
    return asdict(shown) | {
        "title": measurement.title,
        "value": shown.value,
        "note": measurement.note,
        "headline": measurement.headline,
        "is_number": isinstance(measurement.value, int | float),
        "is_withheld": measurement.value is None,
    }


def _first(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more are in result.json."]


def _letterhead(report: Report, folder: Path) -> dict[str, Any]:
    letterhead = Letterhead.objects.filter(clinic=report.sample.clinic_id).first() or Letterhead()
    logo = None
    if letterhead.logo:
        (folder / "logo.png").write_bytes(letterhead.logo)
        with Image.open(io.BytesIO(letterhead.logo)) as image:
            logo = {"file": "logo.png", "width": min(LOGO_MM[0], LOGO_MM[1] * image.width / image.height)}
    return {"letterhead": letterhead.text.splitlines(), "logo": logo}


def _review(report: Report) -> str:
    def step(label: str, machine_label: str, excluded: bool) -> str:
        if excluded or not machine_label:
            return "excluded" if excluded else "added"
        return "confirmed" if label == machine_label else "relabelled"

    steps = Counter(
        step(*row) for row in report.corrections.values_list("label", "machine_label", "excluded")
    )
    counts = ", ".join(f"{count:,} {name}" for name, count in sorted(steps.items()))
    return f"{report.sample.declared.findings.capitalize()}: {counts}" if counts else "No finding was changed"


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
