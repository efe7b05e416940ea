"""What the site and the stand-alone report need to show a result alike."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from analysis.core.contract import Analysis
from analysis.core.result import Result
from analysis.report import text
from analysis.report.charts import plotly_figure

TEMPLATES = Path(__file__).parent / "templates"
STATIC = Path(__file__).parent / "static"

FILTERS: dict[str, Callable[..., Any]] = {
    "number": text.number,
    "with_unit": text.with_unit,
    "interval": text.interval,
    "printed": text.printed,
    "cell": text.cell,
    "plotly": plotly_figure,
}

ORIGINS = {"user": "given by the user", "preset": "from a preset", "file": "stated in the file"}


def browser_settings(analysis: Analysis, result: Result) -> dict[str, Any]:
    """The part of `startReport`'s settings that does not depend on where the page is served from."""
    return {
        "nouns": [analysis.finding, analysis.findings],
        "labels": [asdict(label) for label in result.labels],
        "columns": [column.model_dump() for column in result.columns],
        "total": result.finding_count,
        "viewer": f"{analysis.name}/report/viewer.js",
        "parameters": result.provenance.parameters,
        "titles": {info.name: info.title for info in analysis.parameters.describe()},
    }


def viewer_scripts(analysis: Analysis) -> dict[str, Path]:
    """By their static paths, from which `../../report/` leads to the shared scripts."""
    return {f"{analysis.name}/report/{path.name}": path for path in (analysis.folder / "report").glob("*.js")}


def parameters_as_used(analysis: Analysis, result: Result) -> dict[str, dict[str, str]]:
    """Section -> title -> value, with where each calibration came from."""
    provenance = result.provenance
    sections: dict[str, dict[str, str]] = {}
    for info in analysis.parameters.describe():
        value = provenance.parameters.get(info.name)
        calibrations = [c for c in provenance.calibration if c.parameter == info.name]
        if calibrations:
            shown = "; ".join(
                dict.fromkeys(f"{c.value:g} {info.unit}, {ORIGINS[c.origin]}" for c in calibrations)
            )
        elif value in (None, ""):
            continue
        elif isinstance(value, float):
            shown = f"{value:g} {info.unit}"
        elif info.kind.__name__ == "datetime":
            shown = str(value).replace("T", " ")
        else:
            shown = text.with_unit(value, 0, info.unit)
        sections.setdefault(info.section, {})[info.title] = shown
    return sections
