"""A model folder: the exported networks, and how their scores become probabilities."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from analysis.core.model_folders import model_file, read_json

GLAND_FILE, LESION_FILE, WHOLE_GLAND_FILE = "gland.onnx", "lesion.onnx", "whole_gland.onnx"
EMBEDDING = 128


class Curve(BaseModel):
    """Platt's logistic curve from a score to a probability."""

    slope: float
    intercept: float

    def __call__(self, scores: ArrayLike) -> NDArray[Any]:
        return np.asarray(1 / (1 + np.exp(-(self.slope * np.asarray(scores, float) + self.intercept))))


class Settings(BaseModel):
    cohort: str  # who the probabilities were calibrated on, in words
    vendors: list[str]  # the cohort's, where known
    threshold: float
    lesion_curve: Curve
    patient_curve: Curve  # of the whole-gland network's score where there is one, or else the top lesion's
    embedding_mean: list[float]


@dataclass(frozen=True)
class Model:
    folder: Path
    threads: int
    settings: Settings

    def run(self, file: str, inputs: NDArray[Any]) -> list[NDArray[Any]]:
        from analysis.learn.inference import open_network

        return open_network(self.folder / file, self.threads)(inputs.astype(np.float32))

    @property
    def has_whole_gland_network(self) -> bool:
        return (self.folder / WHOLE_GLAND_FILE).is_file()


def load_model(folder: Path, threads: int = 1) -> Model:
    for file in (GLAND_FILE, LESION_FILE):
        model_file(folder, file)
    return Model(folder, threads, read_json(folder, Settings))
