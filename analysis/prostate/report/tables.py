"""The report's small tables."""

from itertools import pairwise

import polars as pl

from analysis.core.result import Table
from analysis.prostate.labels import LABELS
from analysis.prostate.report.facts import Facts


def tables_of(findings: pl.DataFrame, facts: Facts, steps: dict[str, float]) -> list[Table]:
    sequences = Table(
        key="sequences",
        headline=True,
        title="Sequences used",
        header=["Sequence", "Source"],
        rows=[[title, origin] for title, origin in facts.origins.items()],
    )
    tables = [sequences] if findings.is_empty() else [_lesion_table(findings), sequences]
    if len(steps) > 1:
        tables.insert(-1, _steps_table(steps))
    if facts.series:
        caption = "To use another, analyse the study again with its number as the T2, ADC or DWI series."
        rows: list[list[str | int | float | None]] = [[*pair] for pair in facts.series.items()]
        tables.append(
            Table(key="series", title="All series", caption=caption, header=["Series", "Content"], rows=rows)
        )
    return tables


def _steps_table(steps: dict[str, float]) -> Table:
    shown = [round(value, 2) for value in steps.values()]
    changes = [None, *(round(after - before, 2) for before, after in pairwise(shown))]
    return Table(
        key="probability",
        headline=True,
        title="What each part adds",
        header=["From", "Probability", "Change"],
        rows=[list(row) for row in zip(steps, shown, changes, strict=True)],
    )


def _lesion_table(findings: pl.DataFrame) -> Table:
    titles = {label.value: label.title for label in LABELS}
    shown = findings.select(
        pl.col("lesion").cast(pl.String).fill_null("added"),
        pl.col("label").replace(titles),
        pl.col("probability").round(2),
        "pirads",
        "side",
        "zone",
        "level",
        "sector",
        "series",
        "image",
        pl.col("size_mm", "adc").round().cast(pl.Int64),
    )
    return Table(
        key="lesions",
        headline=True,
        title="Lesions, most suspicious first",
        header=[
            *("Lesion", "Label", "Probability", "PI-RADS", "Side", "Zone", "Level", "Sector"),
            *("Series", "Image", "Size, mm", "ADC, µm²/s"),
        ],
        rows=[list(row) for row in shown.iter_rows()],
        keys=findings["key"].to_list(),
    )
