"""A report as the sheets of its CSV and its workbook. polars loads on first use."""

from typing import TYPE_CHECKING

from analysis.core.lab_labels import as_counted
from analysis.report import text
from webapp.reports.models import Report
from webapp.reports.tables import corrections_of, machine_findings

if TYPE_CHECKING:
    import polars as pl


def findings_sheet(report: Report) -> "pl.DataFrame":
    from analysis.run.corrections import with_corrections

    table = with_corrections(machine_findings(report.result), corrections_of(report))
    if (counted := as_counted(table)) is not table:
        table = table.with_columns(counts_as=counted["label"])
    first = [
        "source",
        "key",
        "label",
        "counts_as",
        "machine_label",
        "excluded",
        "confidence",
        "x",
        "y",
        "frame",
    ]
    names = dict.fromkeys([*first, *(column.name for column in report.result.document.columns)])
    return table.select(name for name in names if name in table.columns).fill_nan(None)


def summary_sheet(report: Report) -> "pl.DataFrame":
    import polars as pl

    rows = []
    for key, m in report.assessment.summary.items():
        number, note = (
            (None, f"{m.value} {m.note}".strip()) if isinstance(m.value, str) else (m.value, m.note)
        )
        shown = text.printed(m)
        exact = (m.title, number, m.unit, *(m.interval or (None, None)), m.lower_limit, note)
        rows.append((*exact, shown.value, shown.interval, shown.limit, key))
    numbers = dict.fromkeys(("low", "high", "reference_limit"), float)
    words = dict.fromkeys(("note", "printed", "printed_interval", "printed_limit", "key"), str)
    return pl.DataFrame(
        rows, {"measurement": str, "value": float, "unit": str, **numbers, **words}, orient="row"
    )


def about_sheet(report: Report) -> "pl.DataFrame":
    import polars as pl

    rows = [
        *report.identity.items(),
        ("version", str(report.version)),
        ("status", report.status),
        ("model", report.result.model.name),
        ("labels by", "the starter model" if report.result.model.is_starter else "the lab's own model"),
        *(("warning", warning.message) for warning in report.assessment.warnings),
        ("use", "For research use only"),
    ]
    return pl.DataFrame(rows, ["field", "value"], orient="row")
