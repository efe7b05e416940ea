"""The report's tables and galleries."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from analysis.core.labels import Label
from analysis.core.result import Gallery, Table
from analysis.localization.classification.rules import RULES
from analysis.localization.labels import GENE_ONTOLOGY
from analysis.localization.report.facts import Facts
from analysis.localization.report.quality import quality_warnings

GALLERY_CELLS = 14


def _rounded(value: Any, digits: int, factor: float = 1) -> float | None:
    return None if value is None else round(factor * value, digits)


def by_field(findings: pl.DataFrame, whole: pl.DataFrame, facts: Facts) -> Table:
    counts = (
        findings.group_by("source")
        .agg(pl.len(), pl.col("nucleus_cut").sum())
        .rows_by_key("source", unique=True)
    )
    has_ratio = "nc_ratio" in whole.columns
    ratios = dict(whole.group_by("source").agg(pl.col("nc_ratio").median()).rows()) if has_ratio else {}
    rows: list[list[Any]] = []
    for name, field in facts.fields.items():
        quality, (cells, cut) = field.quality, counts.get(name, (0, 0))
        codes = [warning.code.replace("_", " ") for warning in quality_warnings(name, quality, cells, cut)]
        measured = [
            _rounded(ratios.get(name), 2),
            None if quality.diameter_px is None else round(quality.diameter_px),
            _rounded(quality.saturated, 1, 100),
            _rounded(quality.edge_width, 2),
            _rounded(quality.unevenness, 1, 100),
        ]
        rows.append([name, field.channels, cells, cut, *measured, ", ".join(codes)])
    return Table(
        key="fields",
        title="Fields and their quality",
        caption="Blur is the width of the nuclei's edges, in their diameters.",
        header=[
            "Field",
            "Channels",
            "Cells",
            "Nuclei cut",
            "N/C",
            "Nucleus (px)",
            "Saturated (%)",
            "Blur",
            "Uneven (%)",
            "Warnings",
        ],
        rows=rows,
    )


def by_class(cells: pl.DataFrame, facts: Facts) -> Table:
    rows: list[list[Any]] = []
    for label in facts.labels:
        check, is_checked = facts.checks[label.value], label.value in facts.checked
        rows.append(
            [
                label.title,
                GENE_ONTOLOGY.get(label.value, ""),
                check.verdict if is_checked else f"{check.verdict}: a suggestion only",
                f"{check.images:,} {check.measured_on}" if check.images != 1 else "1 image",
                "" if check.precision is None else f"{check.precision:.2f} ({check.chance:.2f})",
                int((cells["label"] == label.value).sum()),
                int((cells["suggestion"] == label.value).sum()),
                _rounded(cells[f"p_{label.value}"].mean(), 2),
            ]
        )
    return Table(
        key="classes",
        title="What the model knows",
        caption="Whether each class was checked on real images that the model had not seen, and on how many.",
        header=[
            "Class",
            "Gene Ontology",
            "Status",
            "Real, held back",
            "Average precision (chance)",
            "Cells called",
            "Suggested",
            "Mean probability",
        ],
        rows=rows,
    )


def by_rule(cells: pl.DataFrame, labels: Sequence[Label]) -> list[Table]:
    rows: list[list[Any]] = []
    for label in (label for label in labels if f"rule_{label.value}" in cells.columns):
        rule, values = RULES[label.value], cells.filter(label=label.value)[f"rule_{label.value}"].drop_nulls()
        if len(values):
            agree = f"{(values >= rule.threshold).sum()} of {len(values)}"
            rows.append([label.title, rule.title, float(rule.threshold), _rounded(values.median(), 2), agree])
    table = Table(
        key="rules",
        title="Evidence from the rules of thumb",
        caption="Simple measurements that usually go with each pattern. They are shown "
        "beside calls, and decide none.",
        header=["Pattern", "Rule", "Asks for", "Median", "Cells that agree"],
        rows=rows,
    )
    return [table] if rows else []


def galleries(findings: pl.DataFrame, labels: Sequence[Label], facts: Facts) -> list[Gallery]:
    listed = findings.filter("listed")

    def row(cells: pl.DataFrame, order: str) -> list[str]:
        """Whole nuclei first, from the surest call to the least sure."""
        cells = cells.filter(~pl.col("nucleus_cut")) if not cells["nucleus_cut"].all() else cells
        ranked = cells.sort(order, "key", descending=True)["key"]
        return ranked.gather_every(max(1, -(-len(ranked) // GALLERY_CELLS))).to_list()

    called = {label.title: row(listed.filter(label=label.value), "confidence") for label in labels}
    suggested = {
        label.title: row(listed.filter(suggestion=label.value), f"p_{label.value}") for label in facts.labels
    }
    found = [
        Gallery(
            key="patterns",
            title="Cells by pattern",
            caption="From the surest call to the least sure.",
            rows=called,
        ),
        Gallery(
            key="suggestions",
            title="Suggestions",
            caption="These classes have passed no check on real images.",
            rows=suggested,
        ),
    ]
    for gallery in found:
        gallery.rows = {title: keys for title, keys in gallery.rows.items() if keys}
    return [gallery for gallery in found if gallery.rows]
