"""A model's clusters of bouts, and the scaling that makes bouts' features comparable between samples."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from analysis.behavior.features.bouts import SHAPE_FEATURES
from analysis.behavior.tracking.tracks import Floats, Integers
from analysis.core.errors import InputError
from analysis.learn.clustering import Clustering, fit_clusters

FILE = "bouts.json"


class Repertoire(BaseModel):
    mean: list[float]
    scale: list[float]
    centres: list[list[float]]

    @classmethod
    def fit(cls, features: Floats, clusters: int) -> Self:
        mean, scale = features.mean(0), np.maximum(features.std(0), 0.1)
        return cls(mean=mean.tolist(), scale=scale.tolist(), centres=[]).refitted(features, clusters)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / FILE).read_bytes())
        except (OSError, ValueError):
            raise InputError(
                f"It has no readable {FILE}.", "Train it again.", file=folder.name, code="bad_model"
            ) from None

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")

    def refitted(self, features: Floats, clusters: int) -> Self:
        fitted = fit_clusters(self.scaled(features)[:, :SHAPE_FEATURES], clusters, standardize=False)[0]
        return self.model_copy(update={"centres": (fitted.centres + fitted.mean).round(4).tolist()})

    def scaled(self, features: Floats) -> Floats:
        return np.asarray((features - self.mean) / self.scale)

    def clusters(self, features: Floats) -> Integers:
        """From 1."""
        mean, scale = (np.array(values[:SHAPE_FEATURES]) for values in (self.mean, self.scale))
        return Clustering(mean, scale, np.array(self.centres)).assign(features[:, :SHAPE_FEATURES])[0] + 1
