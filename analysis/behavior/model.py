"""A model's folder: the clusters of bouts, and a movement model where one was trained."""

from pathlib import Path
from typing import TYPE_CHECKING

from analysis.behavior.features.repertoire import Repertoire
from analysis.behavior.simulation.settings import SETTINGS_FILE
from analysis.core.model_folders import read_json, write_json

if TYPE_CHECKING:
    from analysis.behavior.simulation.movement_model import MovementModel

_REPERTOIRE_FILE = "bouts.json"


def load_repertoire(folder: Path) -> Repertoire:
    return read_json(folder, Repertoire, _REPERTOIRE_FILE)


def save_repertoire(folder: Path, repertoire: Repertoire) -> None:
    write_json(folder, repertoire, _REPERTOIRE_FILE, indent=1)


def load_movement(folder: Path) -> "MovementModel | None":
    """Needs the `train` extra."""
    from analysis.behavior.simulation.movement_model import MovementModel

    return MovementModel.load(folder) if (folder / SETTINGS_FILE).exists() else None
