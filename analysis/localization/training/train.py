"""Training from a manifest: its masks teach the segmenter, and its labels the patterns."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from analysis.core.cards import ModelCard, read_card
from analysis.core.contract import Context
from analysis.core.errors import InputError
from analysis.core.figures import Figure
from analysis.core.inputs import InputFile
from analysis.core.progress import between, during
from analysis.io.tables.table import write_table
from analysis.localization.inputs.sources import open_fields
from analysis.localization.parameters import TrainingParameters
from analysis.localization.training.card import inherited_card
from analysis.localization.training.dataset import LabelledImage
from analysis.localization.training.manifest import Row, read_manifest
from analysis.localization.training.outlines import retrain_segmenter
from analysis.localization.training.segmenter import SEGMENTER_SHARE
from analysis.localization.training.weak_labels import Source, classes_named, learn, validation_of

DROPPED_FILE = "dropped.csv"


def train(manifest: InputFile, parameters: TrainingParameters, context: Context) -> ModelCard:
    """Masks retrain the segmenter, and labels the ensemble, which then learns from the new outlines."""
    rows = read_manifest(manifest)
    masked, labelled = [row for row in rows if row.mask], [row for row in rows if row.titles]
    if not masked:
        return _train_patterns(manifest, rows, parameters, context)
    share, base = SEGMENTER_SHARE if labelled else 1, read_card(context.model, "localization")
    folder = context.scratch / "segmenter" if labelled else context.out
    progress = during(context.progress, "Training the segmenter", 0, share)
    retrained = retrain_segmenter(masked, parameters, context, folder, progress)
    if labelled:
        rest = replace(context, model=folder, progress=between(context.progress, share, 1))
        card = _train_patterns(manifest, labelled, parameters, rest)
    else:
        card = inherited_card(base, parameters, f"Calls patterns as {base.name} does.")
        card.scores = [score for score in base.scores if score.name != retrained.comparison.candidate.name]
    card.description += f" Its segmenter was retrained on the masks of {len(masked):,} images."
    card.split = f"{card.split} {retrained.split}".strip()
    card.scores.insert(0, retrained.comparison.candidate)
    card.comparisons.append(retrained.comparison)
    card.figures.append(
        Figure(
            key="segmenter_loss",
            title="The segmenter's loss",
            x_title="Step",
            y_title="Loss",
            series=[retrained.losses],
        )
    )
    return card


def _train_patterns(
    manifest: InputFile, rows: Sequence[Row], parameters: TrainingParameters, context: Context
) -> ModelCard:
    sources, titles = [], []
    for row in rows:
        patterns = classes_named(row.titles)
        titles += row.titles
        for number, field in enumerate(open_fields(row.files, parameters)[0], 1):
            if "protein" not in field.roles:
                cause = f"It has no protein channel: {field.described_roles()}."
                raise InputError(cause, "Add that channel, or set `channels`.", file=field.file)
            image = LabelledImage(field.name, row.group, patterns, row.name, is_test=row.is_test)
            sources.append(
                Source(field, number, image, parameters, dict.fromkeys(row.keep, patterns), row.drop)
            )
    validation = validation_of(sources, titles, parameters, context)
    has_test_rows = any(source.image.is_test for source in sources)
    if has_test_rows and not any(image.is_test for image in validation.dataset.images):
        raise InputError("No cell was found in the test rows.", "Check their channels.", file=manifest.name)
    card, fit, _ = learn(validation, parameters, context, ship_first_fold=has_test_rows)
    images = [validation.dataset.images[validation.dataset.owners[row]] for row in fit.dropped]
    dropped = {
        "id": [image.sample for image in images],
        "cell": [validation.dataset.keys[row] for row in fit.dropped],
        "reason": list(fit.dropped.values()),
    }
    write_table(pl.DataFrame(dropped, dict.fromkeys(dropped, pl.String)), context.out / DROPPED_FILE)
    return card
