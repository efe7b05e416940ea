"""Cleaning, fitting and scoring, fold by fold. Needs the `train` extra."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from analysis.learn.folds import stratified_folds
from analysis.localization.classification.settings import Settings
from analysis.localization.model import Model
from analysis.localization.training.cleaning import doubted_labels
from analysis.localization.training.dataset import Array, Examples, as_targets
from analysis.localization.training.ensemble import fit_ensemble
from analysis.localization.training.evaluate import image_probabilities

NEVER_HELD_BACK = -1


@dataclass(frozen=True)
class Fit:
    losses: dict[str, list[float]]
    dropped: dict[int, str]  # the reason, by row
    cells: int


@dataclass
class Course:
    """All that stays the same from fold to fold."""

    examples: Examples
    settings: Settings
    base: Model
    cleaning: str
    epochs: float
    seed: int = 0

    @cached_property
    def image_targets(self) -> Array:
        return as_targets((image.patterns for image in self.examples.images), self.settings.classes)

    @cached_property
    def _views(self) -> Array:
        """The features, and what the base model makes of each cell."""
        features = self.examples.features
        if self.cleaning == "none" or not self.base.settings.labels:
            return features
        embeddings = np.zeros((len(features), len(self.base.settings.embedding_mean)), np.float32)
        for start in range(0, len(features), 1024):
            part = slice(start, start + 1024)
            embeddings[part] = self.base.call(self.examples.crops[part], features[part]).embeddings
        return np.hstack([features, embeddings])

    def folds(self, count: int) -> Array:
        """Each image's fold. Where few groups may be scored, they make fewer folds, and not smaller ones."""
        images = self.examples.images
        barred = {image.group for image in images if not image.may_be_scored}
        free = np.array([image.group not in barred and bool(image.patterns) for image in images])
        groups, folds = np.array([image.group for image in images]), np.full(len(images), NEVER_HELD_BACK)
        if free.any():
            count = max(1, round(count * len(set(groups[free])) / len(set(groups))))
            dealt = stratified_folds(self.image_targets[free], groups[free].tolist(), count, self.seed)
            fold_of = dict(zip(groups[free], dealt, strict=True))
            folds = np.array([fold_of.get(group, NEVER_HELD_BACK) for group in groups])
        return folds

    def fit(self, images: Array, out: Path, progress: Callable[[float], None] = lambda share: None) -> Fit:
        """Held-back images play no part, in cleaning either."""
        rows, classes = self.examples.rows_of(images), self.settings.classes
        targets = as_targets(self.examples.patterns, classes)
        doubted, dropped = doubted_labels(self.examples, rows, targets, classes, self._views, self.cleaning)
        if len(dropped) == len(rows):
            doubted, dropped = np.zeros_like(doubted), {}
        losses = fit_ensemble(
            self.examples, rows, doubted, self.settings, self.base, out, self.epochs, self.seed, progress
        )
        return Fit(losses, dropped, len(rows) - len(dropped))

    def score(self, model: Model, images: Array) -> Array:
        return image_probabilities(model, self.examples, images, self.settings.classes)
