"""Episodes as tensors, with every animal's track laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor

from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.observations import observe
from analysis.behavior.training.movement_model import MovementModel, identities_of, motion_of
from analysis.core.arrays import Array

_BLOCKS_APART = 10**6


@dataclass
class Examples:
    inputs: Tensor
    identities: Tensor
    bins: Tensor  # of the next step, as are the two below
    motion: Tensor
    reshaping: Tensor
    usable: Tensor
    held_back: Tensor
    blocks: Tensor  # the same for all animals at one time
    tracks: Tensor

    @classmethod
    def of(cls, episodes: Sequence[Episode], model: MovementModel) -> Self:
        """The inputs are not yet standardized."""
        parts = [_columns(episode, number, model) for number, episode in enumerate(episodes)]
        return cls(*(torch.cat(column) for column in zip(*parts, strict=True)))

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(*(getattr(self, part.name)[rows] for part in fields(self)))

    def starts(self, length: int) -> Tensor:
        """Of the windows that lie within one track, and touch nothing that is held back."""
        held, usable = (
            torch.cat([torch.zeros(1), flags]).cumsum(0) for flags in (self.held_back, self.usable)
        )
        free = (held[length:] == held[:-length]) & (usable[length:] > usable[:-length])
        return (free & (self.tracks[length - 1 :] == self.tracks[: len(free)])).nonzero()[:, 0]


def _columns(episode: Episode, number: int, model: MovementModel) -> list[Tensor]:
    frames, animals = episode.usable.shape
    moves = episode.next_moves
    each = np.ones((frames, animals), np.int64)
    columns: list[Array] = [
        observe(episode.state, episode.arena, model.scales),
        each * identities_of(episode).numpy(),
        model.binned(moves),
        motion_of(np.nan_to_num(moves)).numpy(),
        np.roll(episode.state.reshaping, -1, 0).reshape(frames, animals, -1).astype(np.float32),
        episode.usable,
        (each > 0) & episode.held_back[:, None],
        each * episode.blocks[:, None] + number * _BLOCKS_APART,
        each * np.arange(animals) + number * _BLOCKS_APART,
    ]
    return [torch.from_numpy(np.concatenate(list(column.swapaxes(0, 1)))) for column in columns]
