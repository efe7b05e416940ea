"""Reviewers' corrections, laid over the machine's findings."""

from collections.abc import Sequence

import polars as pl

from analysis.core.contract import Analysis
from analysis.core.extents import Extent
from analysis.core.findings import Correction
from analysis.core.result import Result

MIN_MARGIN_PX = 100
UNBOUNDED = Extent((-1e8, -1e8, 2e8, 2e8))


def with_corrections(findings: pl.DataFrame, corrections: Sequence[Correction]) -> pl.DataFrame:
    """Give every finding its corrected `label`, with `machine_label` and `excluded` beside it."""
    added = [{"key": c.key, "confidence": 1.0, **c.place.model_dump()} for c in corrections if c.place]
    findings = findings.with_columns(pl.col("key", "source", "label").cast(pl.String))
    if added:
        schema = {name: findings.schema[name] for name in added[0] if name in findings.columns}
        findings = pl.concat(
            [findings, pl.DataFrame(added).select(*schema).cast(pl.Schema(schema))], how="diagonal"
        )
    key = pl.col("key")
    return findings.with_columns(
        machine_label=pl.col("label"),
        label=key.replace_strict(
            {c.key: c.label for c in corrections}, default=pl.col("label"), return_dtype=pl.String
        ),
        excluded=key.is_in([c.key for c in corrections if c.excluded]),
    )


def as_corrected(findings: pl.DataFrame, corrections: Sequence[Correction]) -> pl.DataFrame:
    """The table that `summarize` takes."""
    if not corrections:
        return findings
    return (
        with_corrections(findings, corrections).filter(~pl.col("excluded")).drop("machine_label", "excluded")
    )


def extents_of(analysis: Analysis, result: Result, findings: pl.DataFrame) -> dict[str, Extent]:
    """Of every source. One without a view is taken to reach as far again as its findings spread."""
    x, y = pl.col("x"), pl.col("y")
    spreads = findings.group_by("source").agg(
        x.min(), y.min(), width=x.max() - x.min(), height=y.max() - y.min()
    )
    extents = {}
    for source, left, top, width, height in spreads.iter_rows():
        margin = max(width, height, MIN_MARGIN_PX)
        extents[source] = Extent((left - margin, top - margin, width + 2 * margin, height + 2 * margin))
    hooks = analysis.corrections
    for view in result.views:
        extents[view.source] = hooks.extent_of(view) if hooks else extents.get(view.source, UNBOUNDED)
    return extents
