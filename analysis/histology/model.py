"""A model folder: the exported network, and the settings that were chosen with it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import softmax

from analysis.core.model_folders import model_file, read_json
from analysis.histology.labels import TYPES
from analysis.learn.novelty import Reference

UM_PER_PX = 0.5  # what the network sees
STRIDE = 16
FEATURE_LIMIT = 6  # standard deviations
OFFSET_UNIT_PX = 4.0
MIN_NUCLEI_TO_JUDGE = 30  # an image by its median size or mean confidence
NETWORK_FILE = "network.onnx"


class Maps(NamedTuple):
    """The network's outputs, each (channels, rows, columns) and as much smaller as its name says."""

    shape: NDArray[Any]  # logits of "inside a nucleus" and "its centre", then the way to that centre (x, y)
    types4: NDArray[Any]  # logits of `Settings.class_names`
    embedding4: NDArray[Any]
    decoder4: NDArray[Any]
    encoder4: NDArray[Any]
    encoder8: NDArray[Any]
    encoder16: NDArray[Any]
    octaves16: NDArray[Any] = np.zeros((1, 1, 1), np.float32)  # log2 of how much too large the tissue looks


class Settings(BaseModel):
    centre_threshold: float
    checked_on: str  # the tissues, for the report
    outline_logit: float = 0.0  # of "inside a nucleus", at which outlines are drawn
    feature_mean: list[float] = []  # empty while training measures them
    feature_scale: list[float] = []
    classes: dict[str, str] = {}  # a lab's own, each with the type that it counts as
    temperature: float = 1.0  # divides the logits, so that a confidence is how often such a type is right
    min_confidence: float = 0.0  # an image's mean, below which its types are withheld
    max_novelty: float | None = None  # an image's, above which they are withheld too
    max_ambiguity: float | None = None  # and its mean `ambiguity`
    stain_depth: float | None = None  # the median of the training images', to which each slide is brought
    # For each type, the standard deviation of the arcsine of its share's root, over 1 - the mean confidence.
    share_error: dict[str, float] = {}
    count_range: tuple[float, float] = (1.0, 1.0)  # people's count over the model's, in 95% of images

    @property
    def class_names(self) -> list[str]:
        return list(dict.fromkeys([*TYPES, *self.classes]))

    def typed(self, logits: NDArray[Any]) -> tuple[NDArray[np.str_], NDArray[Any], NDArray[np.str_]]:
        """From logits (nuclei, classes): each one's type, its probability, and the class within it."""
        probabilities, is_of_type = self._probabilities(logits)
        by_type = probabilities @ is_of_type
        best = by_type.argmax(1)
        classes = np.array(self.class_names)[(probabilities * is_of_type.T[best]).argmax(1)]
        return np.array(TYPES)[best], by_type.max(1), classes

    def ambiguity(self, logits: NDArray[Any]) -> NDArray[Any]:
        """Each nucleus's probability of being epithelial, times that of being inflammatory.

        Known tissues leave doubt mostly between a spindle cell and either. Blood-forming cells and tumours of
        small, dark nuclei leave it between these two, and then both headline shares are wrong.
        """
        by_type = dict(zip(TYPES, np.matmul(*self._probabilities(logits)).T, strict=True))
        return np.asarray(by_type["epithelial"] * by_type["inflammatory"])

    def _probabilities(self, logits: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Of each class, and which type each class is of (classes, TYPES)."""
        is_of_type = np.equal.outer([self.classes.get(name, name) for name in self.class_names], TYPES)
        return softmax(logits / self.temperature, axis=1), is_of_type

    def sign_of_unfamiliarity(self, confidence: float, ambiguity: float, novelty: float | None) -> str:
        """Why an image with these means is not to be typed, or nothing."""
        if confidence < self.min_confidence:
            return f"it is {confidence:.0%} sure of a type here, and over {self.min_confidence:.0%} there"
        if self.max_ambiguity and ambiguity > self.max_ambiguity:
            return "it cannot tell epithelial from inflammatory nuclei here"
        if novelty is not None and self.max_novelty and novelty > self.max_novelty:
            return "it looks further from them than any image that the model was checked on"
        return ""

    def scaled(self, features: NDArray[Any]) -> NDArray[Any]:
        if not self.feature_mean:
            return features
        mean, scale = np.array([self.feature_mean, self.feature_scale], np.float32)
        return np.asarray(np.clip((features - mean) / scale, -FEATURE_LIMIT, FEATURE_LIMIT))


@dataclass
class Model:
    settings: Settings
    network: Callable[[NDArray[Any]], list[NDArray[Any]]]
    reference: Reference | None = None

    def maps(self, rgb: NDArray[np.uint8]) -> Maps:
        """Both sides of the picture are multiples of STRIDE."""
        maps = Maps(*(output[0] for output in self.network(as_batch(rgb))))
        maps.shape[0] -= self.settings.outline_logit
        return maps


def as_batch(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """A picture as the network takes it: (1, 3, rows, columns), from 0 to 255."""
    return np.ascontiguousarray(rgb.transpose(2, 0, 1)[None], np.float32)


def load_model(folder: Path, threads: int = 1) -> Model:
    from analysis.learn.inference import open_network

    settings = read_settings(folder)
    return Model(settings, open_network(model_file(folder, NETWORK_FILE), threads), Reference.load(folder))


def read_settings(folder: Path) -> Settings:
    return read_json(folder, Settings)
