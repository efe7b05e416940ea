"""Training an analysis's own weights on samples that the site has laid out, each in a folder of its own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from analysis.core.archived import DETAILS_FILE, FILES_FOLDER, TABLE_FILE, SampleDetails
from analysis.core.cards import HEAD_FILE, feature_space
from analysis.core.contract import Analysis, ArchivedSample
from analysis.core.inputs import gather_inputs
from analysis.core.lab_labels import as_counted
from analysis.core.progress import Progress, between
from analysis.run.archive_scores import compare_by_review
from analysis.run.corrections import with_corrections
from analysis.run.pipeline import context_for

TRAINING_SHARE = 0.85


def train(
    analysis: Analysis,
    samples: Path,
    out: Path,
    values: Mapping[str, Any],
    model: Path,
    threads: int,
    name: str,
    progress: Progress,
) -> dict[str, Any]:
    parameters = analysis.training_parameters.parse(values)
    progress("Gathering the samples", 0)
    archived = [_read(analysis, folder) for folder in sorted(samples.iterdir())]
    with context_for(out, model, threads, between(progress, 0, TRAINING_SHARE), relabels=True) as context:
        card, subjects = analysis.archive_training.train_on_archive(archived, parameters, context)
    (out / HEAD_FILE).unlink(missing_ok=True)  # a head fits only the weights that it was trained on
    if analysis.can_revisit:
        held = [sample for sample in archived if sample.may_be_held_back and sample.subject not in subjects]
        comparing = between(progress, TRAINING_SHARE, 0.95)
        card.comparisons = card.comparisons + compare_by_review(
            analysis, held, (out, model), threads, comparing
        )
    # The site keeps the doubts with their samples, so that deleting a sample takes them along.
    card, doubts = card.model_copy(update={"name": name, "doubts": [], "lab_labels": []}), card.doubts
    card.save(out)
    return {"card": card, "doubts": doubts, "subjects": list(subjects), "feature_space": feature_space(out)}


def _read(analysis: Analysis, folder: Path) -> ArchivedSample:
    details = SampleDetails.model_validate_json((folder / DETAILS_FILE).read_bytes())
    findings = with_corrections(pl.read_parquet(folder / TABLE_FILE, glob=False), details.corrections)
    findings, key = as_counted(findings), pl.col("key")
    return ArchivedSample(
        id=details.id,
        inputs=gather_inputs([folder / FILES_FOLDER], folder, folder / FILES_FOLDER),
        parameters=analysis.parameters.parse(details.parameters),
        subject=details.subject,
        outcome=details.outcome,
        findings=findings.with_columns(
            reviewed=key.is_in(details.reviewed + details.kept),
            is_false=pl.col("excluded") & ~key.is_in(details.dropped),
            kept=key.is_in(details.kept),
            excluded=pl.col("excluded") | key.is_in(details.dropped),
        ),
        may_be_held_back=details.may_be_held_back,
        is_approved=details.is_approved,
    )
