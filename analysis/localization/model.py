"""A model folder: two networks that find nuclei, the ensemble that calls patterns, and their settings."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import BaseModel

from analysis.core.arrays import Array
from analysis.core.labels import Label
from analysis.core.model_folders import model_file, read_json, write_json

if TYPE_CHECKING:
    from analysis.learn.inference import Network

SEGMENTERS = {"nucleus": "nuclei", "protein": "nuclei_from_protein"}  # by the channel that each reads
THREE_ARCHITECTURES = ["cells_dense", "cells_inception", "cells_mobile"]
FOCAL_NETWORKS, FOCAL_GAMMA = ("cells_focal", "cells_mobile"), 2  # these are trained with the focal loss
FEATURE_NETWORK, FIELD_NETWORK = "features", "field"
ENCODER = "cells_resnet"
LEAST_PROBABILITY = 1e-5


class Calibration(BaseModel):
    """Platt's scaling; none by default. Each pair is for fields with a nuclear stain, and without."""

    call_level: float  # a class is called from this probability on
    slopes: tuple[float, float] = (1, 1)
    offsets: tuple[float, float] = (0, 0)
    class_offsets: list[float] = []

    def apply(self, probabilities: Array, is_stained: Array | bool) -> Array:
        """(cells, classes), from the ensemble's own."""
        kind = np.reshape(np.logical_not(is_stained), (-1, 1)).astype(int)
        scaled = np.take(self.slopes, kind) * log_odds(probabilities) + np.take(self.offsets, kind)
        return np.asarray(1 / (1 + np.exp(-(scaled + (self.class_offsets or 0)))))


def log_odds(probabilities: Array) -> Array:
    held = np.clip(probabilities.astype(float), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return np.asarray(np.log(held / (1 - held)))


class Check(BaseModel):
    """How a class did on real images that the scoring model had not trained on."""

    images: int
    groups: int
    precision: float | None = None  # average precision
    chance: float | None = None
    passed: bool = False
    measured_on: str = "images"

    @property
    def verdict(self) -> str:
        return "Checked" if self.passed else "Not checked" if self.precision is None else "Failed its check"


class Settings(BaseModel):
    labels: list[Label]
    checks: dict[str, Check] = {}
    nucleus_px: int = 32
    width: int = 1
    cell_networks: list[str] = ["cells_bce", "cells_focal"]
    rotations: int = 4  # by quarter turns, over which the networks are averaged
    pooling_width: float | None = None  # how alike a field's cells must look to share their evidence
    has_field_network: bool = False
    encoder_from_px: float | None = None  # the nucleus diameter from which the pretrained encoder joins in
    fine_from_px: float = 0  # the nucleus diameter from which more than COARSE_CLASSES are called
    patterns: Calibration = Calibration(call_level=0.25)
    compartments: Calibration = Calibration(call_level=0.9)
    channel_sets: list[list[str]] = []  # that it was trained with
    trained_on: str = ""
    embedding_mean: list[float] = []
    embedding_scale: list[float] = []

    @property
    def image_networks(self) -> list[str]:
        return self.cell_networks + [ENCODER] * (self.encoder_from_px is not None)

    @property
    def classes(self) -> list[str]:
        return [label.value for label in self.labels]

    @property
    def checked(self) -> list[str]:
        return [name for name in self.classes if name in self.checks and self.checks[name].passed]

    def save(self, folder: Path) -> None:
        write_json(folder, self)


class Model(NamedTuple):
    folder: Path
    settings: Settings
    network: Callable[[str], "Network"]  # by its name


def load_model(folder: Path, threads: int = 1) -> Model:
    """Networks are opened when first needed. Safe from several threads."""

    @cache
    def network(name: str) -> "Network":
        from analysis.learn.inference import open_network  # the web server reads this module too

        return open_network(model_file(folder, f"{name}.onnx"), threads)

    return Model(folder, read_json(folder, Settings), network)
