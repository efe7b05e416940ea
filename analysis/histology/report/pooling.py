"""Which of a sample's images its figures rest on, and whether those agree well enough to be pooled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.result import Measurement
from analysis.histology.labels import TYPES, UNTYPED
from analysis.histology.report.facts import Facts, SourceFacts

MAX_LEFT_OUT = 0.2  # of the tissue: with more, the rest no longer stands for the sample
# Standard errors between images, from which a pooled figure says more of the choice of images than of the
# specimen. Two images reach them when a share differs by 30 points, or one density is twice the other.
MAX_SHARE_ERROR, MAX_DENSITY_ERROR = 0.15, 1 / 3
BEYOND_COUNTING = 3  # times the standard error of counting alone
DISAGREEMENT = (
    "The images differ too much for one figure to stand for them; the tables give each one's. Make a sample "
    "of each specimen, or set pool if they are parts of one."
)


@dataclass(frozen=True)
class Pool:
    """The images whose figures of one kind can be trusted."""

    nuclei: pl.DataFrame
    sources: dict[str, SourceFacts]
    reason: str  # why figures of this pool are withheld; empty if they are not
    note: str
    count_range: tuple[float, float]  # people's count over that of `nuclei`

    @property
    def tissue_mm2(self) -> float:
        return sum(source.tissue_mm2 for source in self.sources.values())

    def given(self, measurement: Measurement) -> Measurement:
        if self.reason:
            return measurement.withheld(self.reason)
        return measurement.model_copy(update={"note": f"{measurement.note} {self.note}".strip()})

    def counts(self) -> NDArray[np.int64]:
        """(images, TYPES)"""
        counted = {(s, t): n for s, t, n in self.nuclei.group_by("source", "label").len().iter_rows()}
        counts = [[counted.get((source, name), 0) for name in TYPES] for source in self.sources]
        return np.array(counts, np.int64).reshape(-1, len(TYPES))


def pool_of(nuclei: pl.DataFrame, facts: Facts, doubts: Mapping[str, str]) -> Pool:
    """`doubts` gives the reason for each image that is left out."""
    kept = {name: source for name, source in facts.sources.items() if name not in doubts}
    if not doubts:
        return Pool(nuclei, kept, "", "", _count_range(nuclei, facts))
    left_out = sum(facts.sources[name].tissue_mm2 for name in doubts)
    too_much = left_out >= MAX_LEFT_OUT * sum(source.tissue_mm2 for source in facts.sources.values())
    reason = next(iter(doubts.values())) if too_much else ""
    note = f"Without {len(doubts):,} of the {len(facts.sources):,} images: see the warnings."
    nuclei = nuclei.filter(pl.col("source").is_in(list(kept)))
    return Pool(nuclei, kept, reason, note, _count_range(nuclei, facts))


def _count_range(nuclei: pl.DataFrame, facts: Facts) -> tuple[float, float]:
    """The model's, for the part of the nuclei that it found. Those that people gave are their own count."""
    searched = [name for name, source in facts.sources.items() if not source.nuclei_given]
    found = nuclei.select(pl.col("source").is_in(searched).mean()).item() or 0
    low, high = (1 + found * (factor - 1) for factor in facts.count_range)
    return low, high


def unreadable_images(facts: Facts) -> dict[str, str]:
    return {name: source.withheld for name, source in facts.sources.items() if source.withheld}


def untyped_images(nuclei: pl.DataFrame, facts: Facts) -> dict[str, str]:
    """Those whose types were withheld, unless their nuclei have since been given types."""
    doubted = {name: s.types_withheld for name, s in facts.sources.items() if s.types_withheld}
    if not doubted:
        return {}
    untyped = dict(nuclei.group_by("source").agg((pl.col("label") == UNTYPED).mean()).iter_rows())
    return {name: reason for name, reason in doubted.items() if untyped.get(name, 1) > MAX_LEFT_OUT}


def shares_disagree(pool: Pool) -> bool:
    counts = pool.counts()
    totals = counts.sum(1)
    return any(_ratios_disagree(own, totals, MAX_SHARE_ERROR * totals.sum()) for own in counts.T)


def densities_disagree(pool: Pool) -> bool:
    counted = dict(pool.nuclei.group_by("source").len().iter_rows())
    counts = np.array([counted.get(name, 0) for name in pool.sources])
    areas = np.array([source.tissue_mm2 for source in pool.sources.values()])
    return _ratios_disagree(counts, areas, MAX_DENSITY_ERROR * counts.sum())


def _ratios_disagree(counts: NDArray[Any], sizes: NDArray[Any], limit: float) -> bool:
    """By the ratio estimator's standard error for clusters (Cochran, 1977), as a count like `limit`."""
    if (images := np.count_nonzero(sizes)) < 2:
        return False
    residuals = counts - sizes * counts.sum() / sizes.sum()
    error = np.sqrt((residuals**2).sum() * images / (images - 1))
    return bool(error > max(limit, BEYOND_COUNTING * np.sqrt(counts.sum())))
