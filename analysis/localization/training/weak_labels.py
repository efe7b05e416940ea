"""Learning patterns from fields whose labels describe the whole image. Needs the `train` extra."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import torch

from analysis.core.arrays import Array
from analysis.core.cards import ModelCard
from analysis.core.contract import Context
from analysis.core.errors import InputError
from analysis.localization.inputs.field import Field
from analysis.localization.labels import class_value, labels_named
from analysis.localization.model import THREE_ARCHITECTURES, Model, Settings, load_model
from analysis.localization.parameters import LocalizationParameters, TrainingParameters
from analysis.localization.segmentation.cells import Cells
from analysis.localization.segmentation.outlining import outline_field
from analysis.localization.training import evaluate
from analysis.localization.training.card import describe_model
from analysis.localization.training.cross_validation import NEVER_HELD_BACK, CrossValidation, Fit
from analysis.localization.training.dataset import ImageCells, LabelledImage, gather, image_cells
from analysis.vision.tiling import map_in_order

READING_SHARE = 0.2
MAX_CLASSES = 60
MIN_GROUPS = 4


@dataclass(frozen=True)
class Source:
    """A field to learn from. A report's `findings`, if any, say which of its cells to use."""

    field: Field
    number: int
    image: LabelledImage
    parameters: LocalizationParameters
    reviewed: dict[str, tuple[str, ...]]
    excluded: set[str]
    findings: pl.DataFrame | None = None


def classes_named(titles: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(class_value, titles)))


def validation_of(
    sources: Sequence[Source], titles: Sequence[str], parameters: TrainingParameters, context: Context
) -> CrossValidation:
    """Cuts out the sources' cells, for a model of the classes that `titles` name."""
    base, labels = load_model(context.model), labels_named(titles)
    if len(labels) > MAX_CLASSES:
        cause = f"The labels name {len(labels):,} classes, over {MAX_CLASSES}."
        raise InputError(cause, "Check that they are patterns, and not notes.", code="too_large")
    _check_enough([source.image for source in sources])
    width = parameters.width or base.settings.width
    if parameters.pretrained_encoder and (
        base.settings.encoder_from_px is None or width != base.settings.width
    ):
        cause = "The current model has no pretrained encoder of this width."
        raise InputError(cause, "Start from the starter, and leave `width` empty.", code="bad_parameter")
    settings = Settings(
        labels=labels,
        nucleus_px=parameters.nucleus_px or base.settings.nucleus_px,
        width=width,
        cell_networks=base.settings.cell_networks if width == base.settings.width else THREE_ARCHITECTURES,
        rotations=base.settings.rotations,
        pooling_width=base.settings.pooling_width,
        encoder_from_px=0 if parameters.pretrained_encoder else None,
        has_field_network=parameters.field_network,
        trained_on=parameters.data,
    )

    def batches() -> Iterator[ImageCells]:
        done = map_in_order(
            lambda source: _batch(source, base, settings, parameters), sources, context.threads
        )
        for index, batch in enumerate(done):
            context.progress("Cutting out the cells", READING_SHARE * index / len(sources))
            yield batch

    dataset = gather(batches(), context.scratch)
    _check_enough(dataset.images)
    settings.channel_sets = dataset.channel_sets
    torch.set_num_threads(context.threads)
    return CrossValidation(dataset, settings, base, parameters.cleaning, parameters.epochs, parameters.seed)


def _check_enough(images: Sequence[LabelledImage]) -> None:
    labelled = [image for image in images if image.patterns and not image.is_test]
    groups, kinds = (
        len({image.group for image in labelled}),
        len({frozenset(one.patterns) for one in labelled}),
    )
    if groups < MIN_GROUPS or kinds < 2:
        raise InputError(
            f"There are labelled cells from {groups} images, groups or subjects, with "
            f"{kinds} different labels.",
            f"Training needs {MIN_GROUPS}, with 2 different labels, and a class is only called once "
            f"{evaluate.MIN_GROUPS} of them have checked it.",
            code="too_little_data",
        )


def _batch(source: Source, base: Model, settings: Settings, parameters: TrainingParameters) -> ImageCells:
    _, planes, cells = outline_field(source.field, base, source.parameters)
    keys = {
        index: key
        for index, key in _keys(source, cells).items()
        if key not in source.excluded and (source.image.patterns or key in source.reviewed)
    }
    order = np.random.default_rng(parameters.seed).permutation(list(keys)).tolist()
    # Reviewed cells come first, and cells whose nucleus the border cuts only where there are no others.
    order = [
        index for index in order if keys[index] in source.reviewed or not cells.nucleus_cut[index]
    ] or order
    order.sort(key=lambda index: keys[index] not in source.reviewed)
    chosen = {index: keys[index] for index in sorted(order[: parameters.cells_per_image])}
    with_picture = settings.has_field_network or base.settings.has_field_network
    batch = image_cells(source.image, planes, cells, chosen, settings.nucleus_px, with_picture)
    return replace(batch, reviewed=source.reviewed)


def _keys(source: Source, cells: Cells) -> dict[int, str]:
    if source.findings is None:
        return {index: f"{source.number}-{index + 1}" for index in range(cells.nuclei.count)}
    found = source.findings.drop_nulls("pattern")  # what a reviewer added has no outline
    places = (found.select("y", "x").to_numpy() + 0.5) / source.field.stack.shape * cells.ids.shape
    ids = cells.ids[*np.minimum(places.astype(int), np.array(cells.ids.shape) - 1).T]
    return {int(one) - 1: key for one, key in zip(ids, found["key"], strict=True) if one}


def learn(
    validation: CrossValidation, parameters: TrainingParameters, context: Context, ship_first_fold: bool
) -> tuple[ModelCard, Fit, Array]:
    """Gives the card, and the kept model's fit with the images that it was fitted on."""
    images, folds = validation.dataset.images, validation.folds(parameters.folds)
    scored_folds = np.unique(folds[folds != NEVER_HELD_BACK])[: parameters.scored_folds]
    if len({images[index].group for index in np.flatnonzero(np.isin(folds, scored_folds))}) < 2:
        cause = "Fewer than 2 labelled subjects or groups could be held back to score a new model."
        raise InputError(cause, "Add some that the current model was not trained on.", code="too_little_data")
    plans = [np.flatnonzero(folds != fold) for fold in scored_folds]
    plans = plans if ship_first_fold else [np.arange(len(images)), *plans]
    probabilities, fits = (
        np.full((len(validation.dataset.owners), len(validation.settings.labels)), np.nan),
        [],
    )
    for index, fitted in enumerate(plans):

        def progress(share: float, index: int = index) -> None:
            done = READING_SHARE + (0.98 - READING_SHARE) * (index + share) / len(plans)
            context.progress(f"Training model {index + 1} of {len(plans)}", done)

        folder = context.scratch / "fold" if index else context.out
        fits.append(validation.fit(fitted, folder, progress))
        held = np.setdiff1d(np.arange(len(images)), fitted)
        own = evaluate.cell_probabilities(
            load_model(folder, context.threads), validation.dataset, held, validation.settings.classes
        )
        probabilities = np.fmax(probabilities, own)
    split = (
        f"{parameters.folds} folds by image, group or subject, stratified by label, of "
        f"which {len(scored_folds)} "
        f"were scored. The kept model was fitted on {'all but the first' if ship_first_fold else 'them all'}."
    )
    if any(image.is_test for image in images):
        split = "The manifest's test rows were scored, and never fitted."
    card = describe_model(validation, parameters, context, fits[0], probabilities, split)
    return card, fits[0], plans[0]
