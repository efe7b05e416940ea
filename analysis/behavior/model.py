"""A model's folder: the clusters of bouts. `training/movement_model.py` reads the rest, which needs torch."""

from pathlib import Path

from analysis.behavior.features.repertoire import Repertoire
from analysis.core.model_folders import read_json, write_json

_REPERTOIRE_FILE = "bouts.json"


def load_repertoire(folder: Path) -> Repertoire:
    return read_json(folder, Repertoire, _REPERTOIRE_FILE)


def save_repertoire(folder: Path, repertoire: Repertoire) -> None:
    write_json(folder, repertoire, _REPERTOIRE_FILE, indent=1)
