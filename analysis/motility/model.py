"""The model folder: the two networks that find heads, and the experts that name swimming patterns."""

from pathlib import Path

from analysis.core.model_folders import model_file, read_json, write_json
from analysis.motility.detection.detector import Detector
from analysis.motility.experts.voting import Experts

HEATMAP_FILE = "proposer.onnx"
CLASSIFIER_FILE = "judge.onnx"
WEIGHTS_FILE = "detector.safetensors"  # both networks, for further training
EXPERTS_FILE = "experts.json"


def load_detector(folder: Path) -> Detector:
    return Detector(model_file(folder, HEATMAP_FILE), model_file(folder, CLASSIFIER_FILE))


def load_experts(folder: Path) -> Experts:
    return read_json(folder, Experts, EXPERTS_FILE)


def save_experts(folder: Path, experts: Experts) -> None:
    write_json(folder, experts, EXPERTS_FILE)
