"""Retraining the segmenter on a manifest's masks of nuclei. Needs the `train` extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import Array
from analysis.core.cards import Comparison
from analysis.core.contract import Context
from analysis.core.errors import InputError
from analysis.core.figures import Series
from analysis.core.progress import OnFraction
from analysis.learn.fitting import loss_curve
from analysis.localization.inputs.masks import read_labels
from analysis.localization.inputs.sources import open_fields
from analysis.localization.model import Model, load_model
from analysis.localization.parameters import TrainingParameters
from analysis.localization.segmentation.outlining import segment
from analysis.localization.training.evaluate import match_counts, nucleus_f1, over_groups, pooled_f1
from analysis.localization.training.manifest import Row
from analysis.localization.training.scenes import scene_of
from analysis.localization.training.segmenter import refit_segmenter

MIN_GROUPS = 3
MAX_NUCLEI = 2**16 - 2  # in one field


class Retrained(NamedTuple):
    comparison: Comparison
    losses: Series
    split: str


def retrain_segmenter(
    rows: Sequence[Row], parameters: TrainingParameters, context: Context, out: Path, progress: OnFraction
) -> Retrained:
    """Writes the new model to `out`, and compares it with the current one on held-back masks."""
    groups = sorted({row.group for row in rows})
    held = {row.group for row in rows if row.is_test}
    split = "The masks of the test rows were scored, and never fitted."
    if not held:
        held = set(np.random.default_rng(parameters.seed).permutation(groups)[:: parameters.folds])
        split = f"The masks of one group in {parameters.folds} were scored, and never fitted."
    if len(groups) < MIN_GROUPS or len(held) == len(groups):
        cause = (
            f"There are masks of {len(groups)} images or groups, of which {len(held)} are kept for scoring."
        )
        raise InputError(cause, f"Give {MIN_GROUPS} or more, with some to train on.", code="too_little_data")
    scenes = [scene_of(*_outlined(row, parameters)) for row in rows if row.group not in held]
    losses = refit_segmenter(scenes, parameters, context, out, progress)
    scored = [row for row in rows if row.group in held]
    models = load_model(out), load_model(context.model)
    return Retrained(_compare(scored, models, parameters), loss_curve(losses, "nuclei"), split)


def _outlined(row: Row, parameters: TrainingParameters) -> tuple[Array, Array]:
    """The nuclear stain, and its mask with ids from 1."""
    fields, _ = open_fields(row.files, parameters)
    if row.mask is None or len(fields) > 1 or "nucleus" not in fields[0].roles:
        cause = "A row with a mask must be one field, with a nuclear stain."
        raise InputError(cause, "Give each field a row, or set `channels`.", file=fields[0].file)
    mask = read_labels(row.mask, fields[0].stack.shape)
    if len(ids := np.unique(mask[mask > 0])) > MAX_NUCLEI:
        raise InputError(
            f"It outlines over {MAX_NUCLEI:,} nuclei.",
            "Cut the field up.",
            file=row.mask.name,
            code="too_large",
        )
    return fields[0].read(parameters.z_planes, ["nucleus"])["nucleus"], np.searchsorted(ids, mask, "right")


def _compare(rows: Sequence[Row], models: Sequence[Model], parameters: TrainingParameters) -> Comparison:
    def counts(stain: Array, mask: Array) -> list[tuple[int, int]]:
        found = (segment({"nucleus": stain}, model, parameters)[1].nuclei for model in models)
        return [match_counts(mask, nuclei.mask(mask.shape)) for nuclei in found]

    new, old = np.swapaxes([counts(*_outlined(row, parameters)) for row in rows], 0, 1)
    groups = [row.group for row in rows]
    on = f"{len(rows):,} held-back images of {len(set(groups)):,} groups"
    gain = over_groups(groups, lambda drawn: pooled_f1(new[drawn]) - pooled_f1(old[drawn]))
    return Comparison(candidate=nucleus_f1(new, groups, on), current=nucleus_f1(old, groups, on), gain=gain)
