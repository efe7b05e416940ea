"""A model folder: two networks that find nuclei, and the ensemble that calls patterns."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from analysis.core.errors import InputError
from analysis.learn.inference import Network, open_network
from analysis.localization.classification.network_input import TURNS, four_turns
from analysis.localization.classification.settings import SETTINGS_FILE, Settings

Array = NDArray[Any]

SEGMENTERS = {"nucleus": "nuclei", "protein": "nuclei_from_protein"}  # by the channel that each reads
CELL_NETWORKS = ("cells_bce", "cells_focal")
FOCAL, FOCUS = 1, 2  # which of them is trained with the focal loss, and its gamma
FEATURE_NETWORK, FIELD_NETWORK = "features", "field"
CELLS_AT_ONCE = 4  # with their four turns, they stay in the processor's cache


class Calls(NamedTuple):
    probabilities: Array  # (cells, classes)
    embeddings: Array  # (cells, n)


class Model:
    """Networks are opened when first needed. Safe from several threads."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        try:
            self.settings = Settings.model_validate_json((folder / SETTINGS_FILE).read_bytes())
        except (OSError, ValidationError):
            raise _incomplete(folder, SETTINGS_FILE) from None
        self.folder = folder

        @cache
        def network(name: str) -> Network:
            if not (path := folder / f"{name}.onnx").is_file():
                raise _incomplete(folder, path.name)
            return open_network(path, threads)

        self.network = network

    def call(self, crops: Array, features: Array) -> Calls:
        """Average the feature model, and each cell network over four turns of the crop."""
        members = [*self._turned(CELL_NETWORKS, crops), self.network(FEATURE_NETWORK)(features)]
        probabilities, embeddings = map(list, zip(*members, strict=True))
        probabilities[FOCAL] = unfocused(probabilities[FOCAL])
        embedding = np.hstack(embeddings)
        if self.settings.embedding_mean:
            embedding = (embedding - self.settings.embedding_mean) / self.settings.embedding_scale
        return Calls(np.mean(probabilities, axis=0), embedding.astype(np.float32))

    def with_field(self, probabilities: Array, picture: Array) -> Array:
        """Average one field's cells with what the field network says of its picture."""
        return np.asarray((probabilities + self._turned([FIELD_NETWORK], picture[None])[0][0]) / 2)

    def _turned(self, names: Sequence[str], crops: Array) -> list[list[Array]]:
        parts: list[list[list[Array]]] = [[] for _ in names]
        for start in range(0, len(crops), CELLS_AT_ONCE):
            turns = four_turns(crops[start : start + CELLS_AT_ONCE])
            for found, name in zip(parts, names, strict=True):
                found.append(
                    [out.reshape(-1, TURNS, out.shape[1]).mean(1) for out in self.network(name)(turns)]
                )
        return [[np.concatenate(output) for output in zip(*found, strict=True)] for found in parts]


def unfocused(outputs: Array) -> Array:
    """The probability at which the focal loss is least for each output. That loss pulls towards a half."""
    both = np.clip([outputs, 1 - outputs], 1e-6, 1 - 1e-6)
    slopes = (1 - both) ** FOCUS / both - FOCUS * (1 - both) ** (FOCUS - 1) * np.log(both)
    return np.asarray(slopes[1] / slopes.sum(axis=0))


def _incomplete(folder: Path, name: str) -> InputError:
    fix = "Give a folder that `coverslip train localization` wrote."
    return InputError(f"It has no readable {name}.", fix, file=str(folder), code="bad_model")
