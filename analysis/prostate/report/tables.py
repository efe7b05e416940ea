"""The report's small tables."""

import polars as pl

from analysis.core.result import Table
from analysis.prostate.labels import LABELS
from analysis.prostate.report.facts import Facts


def tables_of(findings: pl.DataFrame, facts: Facts) -> list[Table]:
    sequences = Table(
        key="sequences",
        headline=True,
        title="Sequences used",
        header=["Sequence", "Source"],
        rows=[[title, origin] for title, origin in facts.origins.items()],
    )
    tables = [sequences] if findings.is_empty() else [_lesion_table(findings), sequences]
    if facts.series:
        caption = "To use another, analyse the study again with t2_series, adc_series or dwi_series."
        rows: list[list[str | int | float | None]] = [[*pair] for pair in facts.series.items()]
        tables.append(
            Table(key="series", title="All series", caption=caption, header=["Series", "Content"], rows=rows)
        )
    return tables


def _lesion_table(findings: pl.DataFrame) -> Table:
    titles = {label.value: label.title for label in LABELS}
    shown = findings.select(
        pl.col("lesion").cast(pl.String).fill_null("added"),
        pl.col("label").replace(titles),
        pl.col("probability").round(2),
        "side",
        "zone",
        "level",
        "series",
        "image",
        pl.col("size_mm", "adc").round().cast(pl.Int64),
    )
    return Table(
        key="lesions",
        headline=True,
        title="Lesions, most suspicious first",
        header=[
            *("Lesion", "Label", "Probability", "Side", "Zone", "Level"),
            *("Series", "Image", "Size, mm", "ADC, µm²/s"),
        ],
        rows=[list(row) for row in shown.iter_rows()],
        keys=findings["key"].to_list(),
    )
