"""Telling whether findings are like those that a head learned from. Elsewhere it has nothing to say."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_REFERENCES = 512
QUANTILE = 0.99  # of the distances between one training subject's findings and the others'
MARGIN = 1.25  # for a new subject, who may lie a little further out than any seen
ROWS_AT_ONCE = 20_000


def feature_spread(features: Array) -> Array:
    """Of features (n, d). One that hardly varies here may vary elsewhere, and must not be blown up."""
    spread = features.std(axis=0)
    return np.asarray(np.maximum(spread, 0.25 * spread.mean() + 1e-6), np.float32)


def fit_familiarity(features: Array, subjects: Array) -> dict[str, Array]:
    """`references` (r, d) in units of `spread` (d), and the `reach` (1) about them that is familiar."""
    spread = feature_spread(features)
    rows = np.random.default_rng(0).permutation(len(features))[:MAX_REFERENCES]
    references, owners = np.asarray(features[rows] / spread, np.float32), subjects[rows]
    to_others = np.where(owners[:, None] == owners, np.inf, _distances(references, references)).min(axis=1)
    reach = MARGIN * np.quantile(to_others, QUANTILE, method="higher")
    return {"references": references, "spread": spread, "reach": np.array([reach], np.float32)}


def is_familiar(features: Array, fitted: Mapping[str, Array]) -> NDArray[np.bool_]:
    nearest = [
        _distances(features[start : start + ROWS_AT_ONCE] / fitted["spread"], fitted["references"]).min(
            axis=1
        )
        for start in range(0, len(features), ROWS_AT_ONCE)
    ]
    return np.asarray(np.concatenate(nearest) <= fitted["reach"])


def _distances(rows: Array, references: Array) -> Array:
    rows = np.asarray(rows, np.float32)
    squares = (rows**2).sum(axis=1)[:, None] - 2 * rows @ references.T + (references**2).sum(axis=1)
    return np.asarray(np.sqrt(squares.clip(0)))
