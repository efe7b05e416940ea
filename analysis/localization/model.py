"""A model folder: two networks that find nuclei, and the ensemble that calls patterns."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.core.model_folders import model_file, read_json
from analysis.learn.inference import Network, open_network
from analysis.localization.classification.network_input import ROTATIONS, four_rotations
from analysis.localization.classification.settings import Settings
from analysis.localization.inputs.planes import Array

SEGMENTERS = {"nucleus": "nuclei", "protein": "nuclei_from_protein"}  # by the channel that each reads
THREE_ARCHITECTURES = ["cells_dense", "cells_inception", "cells_mobile"]
FOCAL_NETWORKS, FOCAL_GAMMA = ("cells_focal", "cells_mobile"), 2  # these are trained with the focal loss
FEATURE_NETWORK, FIELD_NETWORK = "features", "field"
CELLS_AT_ONCE = 4  # with their four rotations, they stay in the processor's cache


class Predictions(NamedTuple):
    probabilities: Array  # (cells, classes)
    embeddings: Array  # (cells, n)


class Model:
    """Networks are opened when first needed. Safe from several threads."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self.folder, self.settings = folder, read_json(folder, Settings)

        @cache
        def network(name: str) -> Network:
            return open_network(model_file(folder, f"{name}.onnx"), threads)

        self.network = network

    def predict(self, crops: Array, features: Array) -> Predictions:
        """Average the feature model, and each cell network over four rotations of the crop."""
        names = self.settings.cell_networks
        members = [*self._averaged_over_rotations(names, crops), self.network(FEATURE_NETWORK)(features)]
        probabilities, embeddings = map(list, zip(*members, strict=True))
        for index, name in enumerate(names):
            if name in FOCAL_NETWORKS:
                probabilities[index] = focal_to_probability(probabilities[index])
        embedding = np.hstack(embeddings)
        if self.settings.embedding_mean:
            embedding = (embedding - self.settings.embedding_mean) / self.settings.embedding_scale
        return Predictions(np.mean(probabilities, axis=0), embedding.astype(np.float32))

    def with_field(self, probabilities: Array, picture: Array) -> Array:
        """Average one field's cells with what the field network says of its picture."""
        return np.asarray(
            (probabilities + self._averaged_over_rotations([FIELD_NETWORK], picture[None])[0][0]) / 2
        )

    def _averaged_over_rotations(self, names: Sequence[str], crops: Array) -> list[list[Array]]:
        parts: list[list[list[Array]]] = [[] for _ in names]
        for start in range(0, len(crops), CELLS_AT_ONCE):
            rotations = four_rotations(crops[start : start + CELLS_AT_ONCE])
            for found, name in zip(parts, names, strict=True):
                found.append(
                    [
                        out.reshape(-1, ROTATIONS, out.shape[1]).mean(1)
                        for out in self.network(name)(rotations)
                    ]
                )
        return [[np.concatenate(output) for output in zip(*found, strict=True)] for found in parts]


def focal_to_probability(outputs: Array) -> Array:
    """The probability at which the focal loss is least for each output. That loss pulls towards a half."""
    both = np.clip([outputs, 1 - outputs], 1e-6, 1 - 1e-6)
    slopes = (1 - both) ** FOCAL_GAMMA / both - FOCAL_GAMMA * (1 - both) ** (FOCAL_GAMMA - 1) * np.log(both)
    return np.asarray(slopes[1] / slopes.sum(axis=0))
