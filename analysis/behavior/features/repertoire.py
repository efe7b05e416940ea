"""A model's clusters of bouts, and the scaling that makes bouts' features comparable between samples."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from analysis.behavior.features.bouts import SHAPE_FEATURES
from analysis.core.arrays import Floats, Integers
from analysis.learn.clustering import Clustering, fit_clusters


class Repertoire(BaseModel):
    mean: list[float]
    scale: list[float]
    centres: list[list[float]]

    @classmethod
    def fit(cls, features: Floats, clusters: int) -> Self:
        mean, scale = features.mean(0), np.maximum(features.std(0), 0.1)
        return cls(mean=mean.tolist(), scale=scale.tolist(), centres=[]).refitted(features, clusters)

    def refitted(self, features: Floats, clusters: int) -> Self:
        fitted = fit_clusters(self.scaled(features)[:, :SHAPE_FEATURES], clusters, standardize=False)[0]
        return self.model_copy(update={"centres": (fitted.centres + fitted.mean).round(4).tolist()})

    def scaled(self, features: Floats) -> Floats:
        return np.asarray((features - self.mean) / self.scale)

    def clusters(self, features: Floats) -> Integers:
        """From 1."""
        mean, scale = (np.array(values[:SHAPE_FEATURES]) for values in (self.mean, self.scale))
        return Clustering(mean, scale, np.array(self.centres)).assign(features[:, :SHAPE_FEATURES])[0] + 1
