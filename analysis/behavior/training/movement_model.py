"""A fitted movement model, and its two files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from analysis.behavior.features.bins import Bins
from analysis.behavior.features.locomotion import step_vectors
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.observations import Scales
from analysis.behavior.simulation.settings import SETTINGS_FILE, WEIGHTS_FILE, MovementSettings
from analysis.behavior.training.networks import Network
from analysis.core.arrays import Floats, Integers
from analysis.core.model_folders import bad_model, read_json, write_json


@dataclass(frozen=True)
class MovementModel:
    settings: MovementSettings
    network: Network

    @classmethod
    def untrained(cls, settings: MovementSettings) -> Self:
        counts, limbs = list(map(len, settings.centres)), len(settings.kind.limbs)
        return cls(settings, Network(counts, limbs, settings.identities, settings.network == "baseline"))

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls.untrained(read_json(folder, MovementSettings, SETTINGS_FILE))
        try:
            model.network.load_state_dict(load_file(folder / WEIGHTS_FILE))
        except (OSError, RuntimeError, SafetensorError):
            raise bad_model(folder, "Its movement model is damaged.") from None
        return model

    def save(self, folder: Path) -> None:
        write_json(folder, self.settings, SETTINGS_FILE)
        save_file({k: v.contiguous() for k, v in self.network.state_dict().items()}, folder / WEIGHTS_FILE)

    @property
    def scales(self) -> Scales:
        return Scales(*self.settings.scales)

    def to_scale(self, episode: Episode) -> Episode:
        """With its animals as long as those that were fitted, where both lengths are known."""
        can_resize = self.settings.scales_with_body and episode.is_body_measured
        return episode.resized(self.scales.body) if can_resize else episode

    def binned(self, moves: Floats) -> Integers:
        parts = [Bins(np.array(centres), n > 0) for n, centres in enumerate(self.settings.centres)]
        return np.stack([bins.assign(np.nan_to_num(moves[..., n])) for n, bins in enumerate(parts)], -1)


def identities_of(episode: Episode) -> Tensor:
    numbers = 2 * (episode.first_animal + torch.arange(episode.usable.shape[1])) + 1 + episode.mirrored
    return numbers * (episode.first_animal >= 0)


def motion_of(moves: Floats) -> Tensor:
    """Forwards, sideways and round."""
    return torch.from_numpy(np.concatenate([step_vectors(moves), moves[..., 2:]], -1, dtype=np.float32))


def load_movement(folder: Path) -> MovementModel | None:
    """None where the model's folder holds only the clusters of bouts."""
    return MovementModel.load(folder) if (folder / SETTINGS_FILE).exists() else None
