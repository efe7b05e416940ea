"""A model that was trained in full against the current one, by what reviewers said of held-back samples."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from analysis.core.cards import Comparison
from analysis.core.contract import Analysis, ArchivedSample
from analysis.core.corrected import IS_ADDED
from analysis.core.progress import Progress, no_progress
from analysis.learn.archive import CHANGES_DETECTION, IS_CORRECTED, having
from analysis.learn.comparing import labels_right, paired
from analysis.run.revisiting import PLACES, sightings

MAX_SAMPLES = 30
MAX_CORRECTED = 200  # findings of each sample


def compare_by_review(
    analysis: Analysis,
    samples: Sequence[ArchivedSample],
    models: Sequence[Path],
    threads: int,
    progress: Progress,
) -> list[Comparison]:
    """`models` are the candidate and the current one."""
    samples, parts = having(samples, IS_CORRECTED)[:MAX_SAMPLES], []
    for done, sample in enumerate(samples):
        progress("Comparing with the current model", done / len(samples))
        rows = _cases(sample)
        # Nothing is looked for by force: the question is whether the model finds it.
        places = rows.select(pl.col(name) if name in rows else pl.lit(None).alias(name) for name in PLACES)
        places = places.with_columns(is_added=False).cast(pl.Schema(PLACES))
        given = {}
        for name, model in zip(("candidate", "current"), models, strict=True):
            seen = sightings(
                analysis, sample.inputs, sample.parameters, places, model, threads, no_progress, relabels=True
            )
            given[name] = pl.Series(
                [seen[row].label if row in seen else "" for row in range(rows.height)], dtype=pl.String
            )
        parts.append(
            rows.select(
                "label", "is_false", "is_judged", "is_changed", subject=pl.lit(sample.subject), **given
            )
        )
    return _comparisons(pl.concat(parts)) if parts else []


def _cases(sample: ArchivedSample) -> pl.DataFrame:
    """The current model is wrong on every change, so as many findings that were left alone balance them."""
    findings = sample.findings.filter(~(IS_ADDED & pl.col("is_false"))).sample(
        fraction=1, shuffle=True, seed=0
    )
    corrected = findings.filter(IS_CORRECTED).head(MAX_CORRECTED)
    changes = corrected.filter(CHANGES_DETECTION | (pl.col("label") != pl.col("machine_label"))).height
    others = findings.filter(~IS_CORRECTED).head(max(0, 2 * changes - corrected.height))
    return pl.concat([corrected, others]).with_columns(
        is_judged=~pl.col("is_false") & (pl.col("reviewed") | sample.is_approved),
        is_changed=CHANGES_DETECTION,
    )


def _comparisons(cases: pl.DataFrame) -> list[Comparison]:
    comparisons, models = [], ("candidate", "current")
    if cases["is_changed"].any():
        is_real = ~cases["is_false"].to_numpy()
        right = [(cases[model] != "").to_numpy() == is_real for model in models]
        chance = float(np.maximum(is_real.mean(), 1 - is_real.mean()))
        name = "Found, or left out, as the reviewers have it"
        comparisons.append(paired(name, right, cases["subject"].to_numpy(), chance, "findings"))
    both = cases.filter("is_judged", pl.col("candidate") != "", pl.col("current") != "")
    if both.height:
        given = [both[model].to_numpy() for model in models]
        comparisons.append(labels_right(given, both["label"].to_numpy(), both["subject"].to_numpy()))
    return comparisons
