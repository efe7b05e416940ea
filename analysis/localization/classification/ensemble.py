"""Running the ensemble on cells' crops and features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import Array
from analysis.localization.classification.network_input import rotated
from analysis.localization.classification.pooling import pooled
from analysis.localization.model import (
    ENCODER,
    FEATURE_NETWORK,
    FIELD_NETWORK,
    FOCAL_GAMMA,
    FOCAL_NETWORKS,
    Model,
)

INPUTS_AT_ONCE = 16  # they stay in the processor's cache


class Predictions(NamedTuple):
    probabilities: Array  # (cells, classes)
    embeddings: Array  # (cells, n)


def predict(
    model: Model, crops: Array, features: Array, diameter_px: float = np.inf, picture: Array | None = None
) -> Predictions:
    """Of one field's cells, before calibration.

    The small members are averaged, and give the embedding. The pretrained encoder weighs as much as they
    do together, where nuclei are `diameter_px` enough to show it a texture. So does the field network.
    """
    settings, names = model.settings, model.settings.cell_networks
    members = [*_averaged_over_rotations(model, names, crops), model.network(FEATURE_NETWORK)(features)]
    outputs, embeddings = map(list, zip(*members, strict=True))
    for index, name in enumerate(names):
        if name in FOCAL_NETWORKS:
            outputs[index] = focal_to_probability(outputs[index])
    probabilities, embedding = np.mean(outputs, axis=0), np.hstack(embeddings)
    if settings.encoder_from_px is not None and diameter_px > settings.encoder_from_px:
        probabilities = (probabilities + _averaged_over_rotations(model, [ENCODER], crops)[0][0]) / 2
    if settings.has_field_network and picture is not None:
        probabilities = (
            probabilities + _averaged_over_rotations(model, [FIELD_NETWORK], picture[None])[0][0]
        ) / 2
    if settings.pooling_width:
        probabilities = pooled(probabilities, settings.pooling_width)
    if settings.embedding_mean:
        embedding = (embedding - settings.embedding_mean) / settings.embedding_scale
    return Predictions(probabilities, embedding.astype(np.float32))


def _averaged_over_rotations(model: Model, names: Sequence[str], crops: Array) -> list[list[Array]]:
    """Each network's outputs."""
    count = model.settings.rotations
    parts: list[list[list[Array]]] = [[] for _ in names]
    for start in range(0, len(crops), INPUTS_AT_ONCE // count):
        inputs = rotated(crops[start : start + INPUTS_AT_ONCE // count], count)
        for found, name in zip(parts, names, strict=True):
            found.append(
                [out.reshape(-1, count, out.shape[1]).mean(1) for out in model.network(name)(inputs)]
            )
    return [[np.concatenate(output) for output in zip(*found, strict=True)] for found in parts]


def focal_to_probability(outputs: Array) -> Array:
    """The probability at which the focal loss is least for each output. That loss pulls towards a half."""
    both = np.clip([outputs, 1 - outputs], 1e-6, 1 - 1e-6)
    slopes = (1 - both) ** FOCAL_GAMMA / both - FOCAL_GAMMA * (1 - both) ** (FOCAL_GAMMA - 1) * np.log(both)
    return np.asarray(slopes[1] / slopes.sum(axis=0))
