"""Cleaning, fitting and scoring, fold by fold. Needs the `train` extra."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from analysis.core.arrays import Array
from analysis.core.progress import OnFraction, no_progress
from analysis.learn.folds import stratified_folds
from analysis.localization.classification.ensemble import predict
from analysis.localization.model import Model, Settings
from analysis.localization.training.cleaning import doubted_labels
from analysis.localization.training.dataset import Dataset, as_targets
from analysis.localization.training.ensemble import BATCH_SIZE, fit_ensemble
from analysis.localization.training.evaluate import cell_probabilities, image_means

NEVER_HELD_BACK = -1


@dataclass(frozen=True)
class Fit:
    losses: dict[str, list[float]]
    dropped: dict[int, str]  # the reason, by row
    cells: int


@dataclass
class CrossValidation:
    """All that stays the same from fold to fold."""

    dataset: Dataset
    settings: Settings
    base: Model
    cleaning: str
    epochs: float
    seed: int = 0
    batch_size: int = BATCH_SIZE

    @cached_property
    def image_targets(self) -> Array:
        return as_targets((image.patterns for image in self.dataset.images), self.settings.classes)

    @cached_property
    def _views(self) -> Array:
        """The features, and what the base model makes of each cell."""
        features = self.dataset.features
        if self.cleaning == "none" or not self.base.settings.labels:
            return features
        embeddings = np.zeros((len(features), len(self.base.settings.embedding_mean)), np.float32)
        for start in range(0, len(features), 1024):
            part = slice(start, start + 1024)
            embeddings[part] = predict(self.base, self.dataset.crops[part], features[part], 0).embeddings
        return np.hstack([features, embeddings])

    def folds(self, count: int) -> Array:
        """Each image's fold. Where few groups may be scored, they make fewer folds, and not smaller ones.

        A manifest's test rows are the only fold.
        """
        images = self.dataset.images
        if any(image.is_test for image in images):
            return np.array([0 if image.is_test else NEVER_HELD_BACK for image in images])
        barred = {image.group for image in images if not image.may_be_scored}
        free = np.array([image.group not in barred and bool(image.patterns) for image in images])
        groups, folds = np.array([image.group for image in images]), np.full(len(images), NEVER_HELD_BACK)
        if free.any():
            count = max(1, round(count * len(set(groups[free])) / len(set(groups))))
            dealt = stratified_folds(self.image_targets[free], groups[free].tolist(), count, self.seed)
            fold_of = dict(zip(groups[free], dealt, strict=True))
            folds = np.array([fold_of.get(group, NEVER_HELD_BACK) for group in groups])
        return folds

    def fit(self, images: Array, out: Path, progress: OnFraction = no_progress) -> Fit:
        """Held-back images play no part, in cleaning either."""
        rows, classes = self.dataset.rows_of(images), self.settings.classes
        targets = as_targets(self.dataset.patterns, classes)
        doubted, dropped = doubted_labels(self.dataset, rows, targets, classes, self._views, self.cleaning)
        if len(dropped) == len(rows):
            doubted, dropped = np.zeros_like(doubted), {}
        losses = fit_ensemble(
            self.dataset,
            rows,
            doubted,
            self.settings,
            self.base,
            out,
            self.epochs,
            self.seed,
            progress,
            self.batch_size,
        )
        return Fit(losses, dropped, len(rows) - len(dropped))

    def score(self, model: Model, images: Array) -> Array:
        """(images, classes)"""
        return image_means(
            self.dataset, images, cell_probabilities(model, self.dataset, images, self.settings.classes)
        )
