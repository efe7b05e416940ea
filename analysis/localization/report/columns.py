"""The columns that describe each cell."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from analysis.core.labels import Label
from analysis.core.result import Column
from analysis.localization.labels import COMPARTMENT_OF, UNCLEAR
from analysis.localization.report.facts import Facts

_ABOVE = "The protein's mean, above the field's background."


def exported_name(column: Column) -> str:
    """Readers see classes' titles. `cells.csv` has the column of their names in its place."""
    return re.sub(r"^(also|suggestion|pattern)_titles?(?![^_])", r"\1", column.name)


_MEASUREMENTS = [
    Column(name="compartment", title="Compartment", help="Nuclear, cytoplasmic, membrane, both or unclear."),
    Column(name="likeliest", title="Likeliest classes, checked or not", in_table=False),
    Column(name="also_titles", title="Also shows", help="Further classes that are likely enough to call."),
    Column(
        name="suggestion_title",
        title="Suggestion",
        help="A likely class that is unchecked, or not likely enough.",
    ),
    Column(name="evidence", title="Rule of thumb", help="The rule for the machine's call.", in_table=False),
    Column(name="nc_ratio", title="Nucleus / cytoplasm", digits=2, help="Against a ring round the nucleus."),
    Column(name="border", title="At border", help="The cell touches the field's edge."),
    Column(name="nucleus_cut", title="Nucleus cut", help="Such cells count in no share.", in_table=False),
    Column(name="area", title="Area", unit="µm²", digits=0),
    Column(name="nucleus_area", title="Nucleus area", unit="µm²", digits=0, in_table=False),
    Column(name="area_px", title="Area", unit="px²", digits=0, in_table=False),
    Column(name="nucleus_area_px", title="Nucleus area", unit="px²", digits=0, in_table=False),
    *(
        Column(name=f"{part}_mean", title=f"Mean in {part}", help=_ABOVE, in_table=False)
        for part in ("cell", "nucleus", "cytoplasm")
    ),
    Column(
        name="nuclear_share",
        title="Share in nucleus",
        digits=2,
        help="Of the cell's protein.",
        in_table=False,
    ),
    Column(name="nuclear_spots", title="Nuclear spots", digits=0),
    Column(name="cytoplasmic_spots", title="Other spots", digits=0),
    Column(name="mask_id", title="Number in your mask", digits=0, in_table=False),
]


def measurement_columns(facts: Facts, present: Collection[str]) -> list[Column]:
    columns = _MEASUREMENTS + [
        Column(
            name=f"{key}_{suffix}", title=f"{title}, {name}", digits=2, help=help.format(name), in_table=False
        )
        for suffix, name in facts.colocalised.items()
        for key, title, help in (
            ("pearson", "Pearson", "Of the protein with the {}, over the cell."),
            ("m1", "Manders M1", "The share of the protein that lies on the {}."),
            ("m2", "Manders M2", "The share of the {} that lies on the protein."),
        )
    ]
    calls = [
        Column(name="pattern_title", title="Pattern"),
        Column(name="confidence", title="Confidence", digits=2),
    ]
    for protein in facts.further_proteins:
        for column in calls + _MEASUREMENTS:
            name, title = f"{column.name}_{protein.suffix}", f"{protein.name}: {column.title}"
            columns.append(
                column.model_copy(
                    update={"name": name, "title": title, "in_table": column.name == "nc_ratio"}
                )
            )
    return [column for column in columns if column.name in present]


def probability_columns(labels: Sequence[Label]) -> list[Column]:
    return [
        Column(name=f"p_{one.value}", title=f"P({one.title})", digits=2, in_table=False) for one in labels
    ]


def nucleus_area_column(findings: pl.DataFrame) -> tuple[str, str]:
    """Its name and unit."""
    return ("nucleus_area", "µm²") if "nucleus_area" in findings.columns else ("nucleus_area_px", "px²")


def compartment_as_corrected(label: str, machine_label: str) -> pl.Expr:
    """Of two columns of labels. One that a reviewer changed decides the compartment."""
    of_label = pl.col(label).replace_strict(COMPARTMENT_OF, default=UNCLEAR.value, return_dtype=pl.String)
    as_called = pl.coalesce(pl.col("^compartment$"), of_label)
    return pl.when(pl.col(label) == pl.col(machine_label)).then(as_called).otherwise(of_label)
