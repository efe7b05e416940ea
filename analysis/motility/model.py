"""The model folder: the two networks that find heads, and the experts that name swimming patterns."""

from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from analysis.core.model_folders import SETTINGS_FILE, model_file, read_json, write_json
from analysis.motility.detection.detector import Detector
from analysis.motility.experts.voting import Experts

HEATMAP_FILE = "proposer.onnx"
CLASSIFIER_FILE = "judge.onnx"
WEIGHTS_FILE = "detector.safetensors"  # both networks, for further training
EXPERTS_FILE = "experts.json"


class Layer(NamedTuple):
    channels: int
    size: int = 3
    stride: int = 1


class Architecture(BaseModel):
    """The networks' convolutions. The defaults hold for a folder that does not state them."""

    patch_px: int = 48
    heatmap: list[Layer] = [Layer(8, 4, 2), Layer(16, 3, 2), Layer(16), Layer(16)]
    classifier: list[Layer] = [Layer(16, 4, 2), Layer(24, 3, 2), Layer(24), Layer(32, 3, 2), Layer(48, 3, 2)]


class Model(NamedTuple):
    detector: Detector
    experts: Experts


def load_model(folder: Path) -> Model:
    """It takes no threads: the networks are too small to share out, so frames run side by side instead."""
    return Model(load_detector(folder), load_experts(folder))


def load_architecture(folder: Path) -> Architecture:
    return read_json(folder, Architecture) if (folder / SETTINGS_FILE).exists() else Architecture()


def load_detector(folder: Path) -> Detector:
    heatmap, classifier = (model_file(folder, name) for name in (HEATMAP_FILE, CLASSIFIER_FILE))
    return Detector(heatmap, classifier, load_architecture(folder).patch_px)


def load_experts(folder: Path) -> Experts:
    return read_json(folder, Experts, EXPERTS_FILE)


def save_experts(folder: Path, experts: Experts) -> None:
    write_json(folder, experts, EXPERTS_FILE)
