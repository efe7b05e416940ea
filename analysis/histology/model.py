"""A model folder: the exported network, and the settings that were chosen with it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from analysis.core.model_folders import model_file, read_json
from analysis.histology.labels import LABELS

UM_PER_PX = 0.5  # what the network sees
STRIDE = 16
FEATURE_LIMIT = 6  # standard deviations
OFFSET_UNIT_PX = 4.0
TYPES = tuple(label.value for label in LABELS)
NETWORK_FILE = "network.onnx"


class Maps(NamedTuple):
    """The network's outputs, each (channels, rows, columns) and as much smaller as its name says."""

    shape: NDArray[Any]  # logits of "inside a nucleus" and "its centre", then the way to that centre (x, y)
    types4: NDArray[Any]  # logits of TYPES
    embedding4: NDArray[Any]
    decoder4: NDArray[Any]
    encoder4: NDArray[Any]
    encoder8: NDArray[Any]
    encoder16: NDArray[Any]


class Settings(BaseModel):
    centre_threshold: float
    checked_on: str  # the tissues, for the report
    feature_mean: list[float] = []  # empty while training measures them
    feature_scale: list[float] = []

    def scaled(self, features: NDArray[Any]) -> NDArray[Any]:
        if not self.feature_mean:
            return features
        mean, scale = np.array([self.feature_mean, self.feature_scale], np.float32)
        return np.asarray(np.clip((features - mean) / scale, -FEATURE_LIMIT, FEATURE_LIMIT))


@dataclass
class Model:
    settings: Settings
    network: Callable[[NDArray[Any]], list[NDArray[Any]]]

    def maps(self, rgb: NDArray[np.uint8]) -> Maps:
        """Both sides of the picture are multiples of STRIDE."""
        batch = np.ascontiguousarray(rgb.transpose(2, 0, 1)[None], np.float32)
        return Maps(*(output[0] for output in self.network(batch)))


def load_model(folder: Path, threads: int = 1) -> Model:
    from analysis.learn.inference import open_network

    return Model(read_settings(folder), open_network(model_file(folder, NETWORK_FILE), threads))


def read_settings(folder: Path) -> Settings:
    return read_json(folder, Settings)
