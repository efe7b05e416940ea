"""The small network that a lab fits to its corrections, on top of any analysis's features."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from analysis.core.cards import HEAD_FILE
from analysis.learn.familiarity import is_familiar

Array = NDArray[Any]

MAX_EMBEDDING_SIZE = 128


def unit_rows(vectors: Array) -> Array:
    """Scale rows to length 1. A row of zeros gets a direction, since cosines need one."""
    vectors = np.array(vectors, np.float32)
    vectors[~vectors.any(axis=1)] = 1
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


@dataclass(frozen=True)
class Head:
    """Features -> one hidden layer -> an embedding -> the nearest of each label's centres.

    `weights` holds `hidden` (features, h), `hidden_bias` (h), `output` (h, d), `output_bias` (d),
    `centres` (labels, sub-centres, d) and `sharpness` (1), which turns cosines into probabilities.
    `judges` are the analysis's own labels that the head may overrule. Where `weights` also holds what
    `fit_familiarity` gives, it does so only for findings like those that it learned from.
    """

    labels: list[str]
    judges: list[str]
    weights: dict[str, Array]

    @classmethod
    def load(cls, model: Path) -> Self | None:
        if not (model / HEAD_FILE).exists():
            return None
        with safe_open(model / HEAD_FILE, "numpy") as file:
            names = file.keys()
            labels, judges = (json.loads(file.metadata()[name]) for name in ("labels", "judges"))
            return cls(labels, judges, {name: file.get_tensor(name) for name in names})

    def save(self, model: Path) -> None:
        weights = {name: np.ascontiguousarray(values) for name, values in self.weights.items()}
        metadata = {"labels": json.dumps(self.labels), "judges": json.dumps(self.judges)}
        save_file(weights, model / HEAD_FILE, metadata)

    def embed(self, features: Array) -> Array:
        hidden = np.asarray(features, np.float32) @ self.weights["hidden"] + self.weights["hidden_bias"]
        return unit_rows(np.maximum(hidden, 0) @ self.weights["output"] + self.weights["output_bias"])

    def cosines(self, features: Array) -> Array:
        """(findings, labels)"""
        return np.asarray(np.einsum("nd,lsd->nls", self.embed(features), self.weights["centres"]).max(axis=2))

    def relabel(self, features: Array, labels: Array, confidence: Array) -> tuple[Array, Array]:
        """Label the findings again, but for those of a kind that this head knows nothing of."""
        if len(labels) == 0 or not self.labels:
            return labels, confidence
        cosines = self.cosines(features)
        odds = np.exp(self.weights["sharpness"] * (cosines - cosines.max(axis=1, keepdims=True)))
        taught = np.isin(labels, self.judges)
        if "references" in self.weights:
            taught &= is_familiar(features, self.weights)
        return (
            np.where(taught, np.array(self.labels)[cosines.argmax(axis=1)], labels),
            np.where(taught, 1 / odds.sum(axis=1), confidence).astype(np.float32),
        )


def keep_labels(features: Array, labels: Array, confidence: Array) -> tuple[Array, Array]:
    return labels, confidence


def embed(features: Array, head: Head | None) -> Array:
    """Unit vectors for search: the head's where the model has one, and else the features themselves."""
    if head:
        return head.embed(features)
    if features.shape[1] > MAX_EMBEDDING_SIZE:
        # A random projection nearly keeps cosines. RandomState's stream is the same in every NumPy.
        projection = np.random.RandomState(0).standard_normal((features.shape[1], MAX_EMBEDDING_SIZE))
        features = features.astype(np.float32) @ projection.astype(np.float32)
    return unit_rows(features)
