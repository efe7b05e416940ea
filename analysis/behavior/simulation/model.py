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
from analysis.behavior.simulation.inputs import Scales
from analysis.behavior.simulation.settings import SETTINGS_FILE, WEIGHTS_FILE, Settings
from analysis.behavior.tracking.tracks import Floats, Integers
from analysis.behavior.training.episodes import Episode
from analysis.behavior.training.networks import Network
from analysis.core.errors import InputError


@dataclass(frozen=True)
class Model:
    settings: Settings
    network: Network

    @classmethod
    def untrained(cls, settings: Settings) -> Self:
        return cls(
            settings, Network(list(map(len, settings.centres)), len(settings.kind.limbs), settings.identities)
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            model = cls.untrained(Settings.model_validate_json((folder / SETTINGS_FILE).read_bytes()))
            model.network.load_state_dict(load_file(folder / WEIGHTS_FILE))
        except (OSError, ValueError, RuntimeError, SafetensorError):
            raise InputError(
                "Its movement model is damaged.", "Train it again.", file=folder.name, code="bad_model"
            ) from None
        return model

    def save(self, folder: Path) -> None:
        (folder / SETTINGS_FILE).write_text(self.settings.model_dump_json(), encoding="utf-8")
        save_file({k: v.contiguous() for k, v in self.network.state_dict().items()}, folder / WEIGHTS_FILE)

    @property
    def scales(self) -> Scales:
        return Scales(*self.settings.scales)

    def binned(self, moves: Floats) -> Integers:
        parts = [Bins(np.array(centres), n > 0) for n, centres in enumerate(self.settings.centres)]
        return np.stack([bins.assign(np.nan_to_num(moves[..., n])) for n, bins in enumerate(parts)], -1)


def identities_of(episode: Episode) -> Tensor:
    numbers = 2 * (episode.first_animal + torch.arange(episode.usable.shape[1])) + 1 + episode.mirrored
    return numbers * (episode.first_animal >= 0)


def motion_of(moves: Floats) -> Tensor:
    """Forwards, sideways and round."""
    return torch.from_numpy(np.concatenate([step_vectors(moves), moves[..., 2:]], -1, dtype=np.float32))
