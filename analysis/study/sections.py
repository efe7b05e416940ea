"""The parts of a study's report."""

from dataclasses import dataclass, field

import polars as pl

from analysis.core.figures import Figure
from analysis.core.result import Table


@dataclass(frozen=True)
class Well:
    text: str
    fill: str
    ink: str


@dataclass(frozen=True)
class HeatMap:
    title: str
    columns: list[int]
    rows: dict[str, list[Well | None]]  # by letter


@dataclass
class Section:
    title: str
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    heat_maps: list[HeatMap] = field(default_factory=list)
    exports: dict[str, pl.DataFrame] = field(default_factory=dict)  # by file name, without .csv
