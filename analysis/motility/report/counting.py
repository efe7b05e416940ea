"""Counting cells by the time that they were in view.

A fast cell crosses the field and is replaced by another, while a still one stays. Counting tracks would
therefore favour the fast; counting cell-time is the same as counting every frame and taking the mean.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import polars as pl

from analysis.motility.labels import GRADES
from analysis.motility.parameters import MotilityParameters
from analysis.motility.report.facts import SourceFacts
from analysis.stats.intervals import Z_95, wilson

MIN_GRADED_SHARE = 2 / 3  # of the cells' time in view


@dataclass(frozen=True)
class CellTime:
    """Tracks, each with a `label` and the `frames` that it was in view."""

    tracks: pl.DataFrame

    @classmethod
    def of(cls, findings: pl.DataFrame, sources: Sequence[SourceFacts]) -> "CellTime":
        own = findings.filter(pl.col("source").is_in([source.name for source in sources]))
        # A cell that a reviewer added has no track, so it weighs as much as a usual one of its grade.
        lengths = pl.col("source").replace_strict({s.name: s.frames for s in sources}, default=1.0)
        frames = pl.col("frames")
        usual = (frames.median().over("source", "label"), frames.median().over("source"))
        return cls(own.with_columns(pl.coalesce(frames, *usual, lengths).cast(pl.Float64)))

    def within(self, sources: Sequence[SourceFacts]) -> "CellTime":
        return CellTime(self.tracks.filter(pl.col("source").is_in([source.name for source in sources])))

    def only(self, grades: Sequence[str] = GRADES) -> "CellTime":
        return CellTime(self.tracks.filter(pl.col("label").is_in(grades)))

    @property
    def time(self) -> float:
        return float(self.tracks["frames"].sum())

    @property
    def cells(self) -> float:
        """Kish's effective number: that of equally long tracks which would tell as much."""
        return self.time**2 / float((self.tracks["frames"] ** 2).sum()) if self.time else 0.0

    @property
    def is_graded(self) -> bool:
        return self.time > 0 and self.only().time >= MIN_GRADED_SHARE * self.time

    def share(self, grades: Sequence[str]) -> float | None:
        """Of the graded time, from 0 to 1; None where too little is graded to stand for the rest."""
        return self.only(grades).time / self.only().time if self.is_graded else None

    def interval(self, share: float) -> tuple[float, float]:
        cells = self.only().cells
        return wilson(share * cells, cells)

    def mean(self, column: str) -> tuple[float, tuple[float, float] | None] | None:
        """Weighted by time, with a 95% interval where there are three cells or more."""
        known = CellTime(self.tracks.drop_nulls(column))
        if not known.time:
            return None
        values, weights = known.tracks[column].cast(pl.Float64), known.tracks["frames"] / known.time
        mean = float((values * weights).sum())
        if known.cells < 3:
            return mean, None
        margin = Z_95 * math.sqrt(float(((values - mean) ** 2 * weights).sum()) / (known.cells - 1))
        return mean, (max(mean - margin, 0.0), mean + margin)


@dataclass(frozen=True)
class Agreement:
    first: float
    second: float
    allowed: float

    @property
    def agrees(self) -> bool:
        return abs(self.first - self.second) <= self.allowed


def replicates(fields: Sequence[SourceFacts]) -> tuple[list[SourceFacts], list[SourceFacts]]:
    """The two folders, where the fields come in two; otherwise the earlier and the later half."""
    folders = list(dict.fromkeys(PurePosixPath(field.name).parent for field in fields))
    if len(folders) == 2:
        first = [field for field in fields if PurePosixPath(field.name).parent == folders[0]]
    else:
        first = list(fields[: (len(fields) + 1) // 2])
    return first, [field for field in fields if field not in first]


def agreement(first: CellTime, second: CellTime, grades: Sequence[str]) -> Agreement | None:
    """Two replicates' shares, and the difference that sampling alone stays within 95% of the time."""
    one, other = first.share(grades), second.share(grades)
    if one is None or other is None:
        return None
    n, m = first.only().cells, second.only().cells
    pooled = (one * n + other * m) / (n + m)
    return Agreement(one, other, Z_95 * math.sqrt(max(pooled * (1 - pooled), 0) * (1 / n + 1 / m)))


def concentration(
    cells: CellTime, fields: Sequence[SourceFacts], parameters: MotilityParameters
) -> float | None:
    """Millions a mL of undiluted semen. Tracks too short to grade count too."""
    scale, depth, dilution = parameters.um_per_px, parameters.chamber_depth_um, parameters.dilution
    if not (scale and depth and dilution and fields and all(field.area_px for field in fields)):
        return None
    watched_um3 = sum((field.area_px or 0) * scale**2 * depth * field.frames for field in fields)
    return cells.time / watched_um3 * 1e6 * dilution


def count_interval(value: float, cells: float) -> tuple[float, float]:
    """Poisson's 95% score interval, for a value in proportion to a count of cells."""
    centre, margin = cells + Z_95**2 / 2, Z_95 * math.sqrt(cells + Z_95**2 / 4)
    return value * (centre - margin) / cells, value * (centre + margin) / cells
