"""Training on the site: outcomes teach the patterns, and added and excluded cells the segmenter."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from analysis.core.cards import Doubt, ModelCard, read_card
from analysis.core.contract import ArchivedSample, Context
from analysis.core.corrected import IS_ADDED
from analysis.core.errors import InputError
from analysis.core.progress import OnFraction, between, during
from analysis.learn.archive import CHANGES_DETECTION, can_split, having, split_subjects
from analysis.localization.inputs.sources import open_fields
from analysis.localization.labels import NO_ANSWERS, class_value
from analysis.localization.model import Model, load_model
from analysis.localization.parameters import LocalizationParameters, TrainingParameters
from analysis.localization.revisit import cells_at, with_added
from analysis.localization.segmentation.outlining import outline_field
from analysis.localization.training.card import inherited_card
from analysis.localization.training.dataset import LabelledImage
from analysis.localization.training.manifest import read_titles
from analysis.localization.training.scenes import Scene, scene_of
from analysis.localization.training.segmenter import SEGMENTER_SHARE, refit_segmenter
from analysis.localization.training.weak_labels import Source, classes_named, learn, validation_of

MAX_FIELDS = 300

Sample = ArchivedSample[LocalizationParameters]


def train_on_archive(
    samples: Sequence[Sample], parameters: TrainingParameters, context: Context
) -> tuple[ModelCard, Sequence[str]]:
    changed, has_outcomes = having(samples, CHANGES_DETECTION), any(sample.outcome for sample in samples)
    if not changed or (has_outcomes and not can_split(changed)):
        return _train_patterns(samples, parameters, context)
    fitted, held = split_subjects(changed, "added or excluded cells")
    share, folder = (SEGMENTER_SHARE, context.scratch / "segmenter") if has_outcomes else (1, context.out)
    progress = during(context.progress, "Training the segmenter", 0, share)
    fields = _train_segmenter(
        [one for one in changed if one.subject in fitted], parameters, context, folder, progress
    )
    if has_outcomes:
        rest = replace(context, model=folder, progress=between(context.progress, share, 1))
        # What the segmenter saw cannot score the patterns.
        samples = [replace(one, may_be_held_back=False) if one.subject in fitted else one for one in samples]
        card, subjects = _train_patterns(samples, parameters, rest)
    else:
        base = read_card(context.model, "localization")
        card, subjects = inherited_card(base, parameters, f"Calls patterns as {base.name} does."), []
        card.split = f"By subject: {len(fitted)} to train on, {len(held)} held back to score."
    card.description += f" Its segmenter learned from the added and excluded cells of {fields:,} fields."
    card.limits = [
        *card.limits,
        "Nuclei that nobody corrected were model-labelled, and added ones are discs.",
    ]
    return card, sorted({*fitted, *subjects})


def _train_patterns(
    samples: Sequence[Sample], parameters: TrainingParameters, context: Context
) -> tuple[ModelCard, Sequence[str]]:
    """One fold stays out of the model that is kept, so that later models can be compared with it."""
    sources, titles = [], []
    known = {label.value: label.title for label in load_model(context.model).settings.labels}
    for sample in samples:
        own = read_titles(sample.outcome)
        patterns, reviewed = classes_named(own), _reviewed(sample.findings, classes_named(own))
        excluded = set(sample.findings.filter("excluded")["key"])
        fields = open_fields(sample.inputs, sample.parameters)[0] if patterns or reviewed else []
        for number, field in enumerate(fields, 1):
            if "protein" in field.roles:
                titles += own
                image = LabelledImage(
                    field.name, sample.subject, patterns, sample.id, sample.may_be_held_back
                )
                findings = sample.findings.filter(source=field.name)
                sources.append(Source(field, number, image, sample.parameters, reviewed, excluded, findings))
    # A class that no outcome names could not be scored, so cells that reviewers gave one are left out.
    named = set(classes_named(titles))
    for source in sources:
        source.excluded.update(key for key, shown in source.reviewed.items() if not named.issuperset(shown))
    validation = validation_of(
        sources, [known.get(class_value(title), title) for title in titles], parameters, context
    )
    card, fit, fitted = learn(validation, parameters, context, ship_first_fold=True)
    images, owners, keys = validation.dataset.images, validation.dataset.owners, validation.dataset.keys
    card.doubts = [
        Doubt(sample=images[owners[row]].sample, key=keys[row], reason=reason)
        for row, reason in fit.dropped.items()
    ]
    return card, sorted({images[index].group for index in fitted})


def _reviewed(findings: pl.DataFrame, patterns: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """A restored cell has its sample's patterns. So has one whose confirmed label is among them."""
    reviewed, no_answers = {}, [label.value for label in NO_ANSWERS]
    for row in findings.filter("reviewed").iter_rows(named=True):
        is_changed = row["label"] != row["pattern"]
        inherits = not is_changed and (row["kept"] or row["label"] in (*patterns, *no_answers))
        if shown := patterns if inherits else (row["label"],):
            reviewed[row["key"]] = shown
    return reviewed


def _train_segmenter(
    samples: Sequence[Sample],
    parameters: TrainingParameters,
    context: Context,
    out: Path,
    progress: OnFraction,
) -> int:
    """Writes a copy of the current model with a new segmenter, and gives the number of fields."""
    base = load_model(context.model, context.threads)
    scenes = list(islice((scene for sample in samples for scene in _scenes(sample, base)), MAX_FIELDS))
    if not scenes:
        cause = "No field with an added or excluded cell has a nuclear stain."
        raise InputError(
            cause, "Only the segmenter of stained nuclei can be trained.", code="too_little_data"
        )
    refit_segmenter(scenes, parameters, context, out, progress)
    return len(scenes)


def _scenes(sample: Sample, base: Model) -> Iterator[Scene]:
    for field in open_fields(sample.inputs, sample.parameters)[0]:
        changes = sample.findings.filter(CHANGES_DETECTION, pl.col("source") == field.name)
        if changes.is_empty() or "nucleus" not in field.roles:
            continue
        (raw, _, cells), shape = outline_field(field, base, sample.parameters), field.stack.shape
        added, false = (changes.filter(rows).select("x", "y").to_numpy() for rows in (IS_ADDED, ~IS_ADDED))
        nuclei = with_added(cells, shape, added)
        nuclei[np.isin(nuclei, cells_at(cells, shape, false) + 1)] = 0
        if nuclei.any():
            yield scene_of(raw["nucleus"], np.searchsorted(np.unique(nuclei[nuclei > 0]), nuclei, "right"))
