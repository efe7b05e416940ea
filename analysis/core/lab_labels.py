"""A lab's own labels. Each refines one of the analysis's, as its value says: `epithelial:mitosis`.

An analysis never sees them. Its figures and files count such a finding under the label that it refines.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from analysis.core.terms import as_value

if TYPE_CHECKING:
    import polars as pl

SEPARATOR = ":"
# A column of flags, where a model could give its lab's labels only to the listed findings.
IS_SURVEYED = "is_surveyed"


def lab_value(title: str, refined: str) -> str:
    return refined + SEPARATOR + as_value(title)


def is_lab_value(value: str) -> bool:
    return SEPARATOR in value


def counts_as(value: str) -> str:
    return value.partition(SEPARATOR)[0]


def as_counted(findings: pl.DataFrame) -> pl.DataFrame:
    """With the analysis's own labels alone, as the machine's too. The same table, if it has no others."""
    for column in {"label", "machine_label"}.intersection(findings.columns):
        if (labels := findings[column].cast(str)).str.contains(SEPARATOR, literal=True).any():
            findings = findings.with_columns(labels.str.replace(f"{SEPARATOR}.*", ""))
    return findings
