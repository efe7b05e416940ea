"""Reviewers' corrections, laid over the machine's findings."""

from collections.abc import Sequence

import polars as pl

from analysis.core.findings import Correction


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
