"""How well a model predicts held-back steps, against simple ones, and what it leans on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from analysis.behavior.geometry.vectors import rotated
from analysis.behavior.simulation.episodes import LEAST_HELD_BACK, Episode
from analysis.behavior.simulation.observations import GROUPS, layout
from analysis.behavior.training.dataset import Examples
from analysis.behavior.training.movement_model import MovementModel
from analysis.behavior.training.networks import Latent
from analysis.core.arrays import Floats
from analysis.stats.intervals import bootstrap

LAGS = 10
_STRETCH, _RUN_IN = 100, 20
_MOST_LINEAR_ROWS = 100_000


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None


class Evaluation:
    """Losses are for each held-back step. The simple models are fitted to the other steps of `episodes`."""

    def __init__(self, model: MovementModel, episodes: Sequence[Episode]) -> None:
        self.model, self.examples = model, Examples.of(list(map(model.to_scale, episodes)), model)
        self.knows_walls = all(episode.arena.is_known for episode in episodes)
        self.examples.inputs = model.network.standardized(self.examples.inputs)
        scored = self.examples.usable & self.examples.held_back
        self.rows, self.fitted = (flags.nonzero()[:, 0] for flags in (scored, self.examples.usable & ~scored))
        # Stretches side by side, each after a run-in that fills the memory.
        starts = (self.rows // _STRETCH).unique() * _STRETCH
        self.batch = self.examples[
            (starts + torch.arange(-_RUN_IN, _STRETCH)[:, None]).clamp(0, len(scored) - 1)
        ]
        self.picked = (_RUN_IN + self.rows % _STRETCH, torch.searchsorted(starts, self.rows, right=True) - 1)
        self.knows_animals = bool(self.examples.identities[self.rows].all())

    def estimate(self, losses: Floats) -> Estimate:
        """The mean, with an interval from resampling blocks of time."""
        blocks = np.unique(self.examples.blocks[self.rows].numpy(), return_inverse=True)[1]
        sums, counts = np.bincount(blocks, losses), np.bincount(blocks)
        if len(sums) < LEAST_HELD_BACK:
            return Estimate(float(losses.mean()), None)
        interval = bootstrap(range(len(sums)), lambda drawn: float(sums[drawn].sum() / counts[drawn].sum()))
        return Estimate(float(losses.mean()), interval)

    @torch.no_grad()
    def network(
        self,
        groups: Sequence[str] = GROUPS,
        inputs: Tensor | None = None,
        steps: bool = True,
        lean: bool = False,
    ) -> Floats:
        """(2, steps): the negative log likelihood, and the squared error of the expected step.

        The layer that simulations trained is left out unless `lean`, since it never learned to lack an input.
        """
        network, batch = self.model.network, self.batch
        shown = torch.tensor([float(g in groups and (g != "identity" or self.knows_animals)) for g in GROUPS])
        identities = batch.identities[_RUN_IN + _STRETCH // 2]
        whole = network(
            batch.inputs if inputs is None else inputs, identities, shown.expand(len(identities), -1)
        )[0]
        latent = Latent(whole.hidden[self.picked], whole.steering[self.picked] * lean)
        nll = network.negative_log_likelihood(latent, batch.bins[self.picked]).numpy()
        return np.stack([nll, self.step_errors(network.expected_step(latent)) if steps else 0 * nll])

    def shuffled(self) -> Iterator[tuple[str, Floats]]:
        """The negative log likelihood with each input taken from another stretch."""
        parts = layout(self.model.network.limbs)
        for (title, group, width), end in zip(parts, accumulate(width for *_, width in parts), strict=True):
            own = self.batch.inputs[..., end - width : end]
            if own.any() and self.model.network.is_read[end - 1] and (group != "walls" or self.knows_walls):
                inputs = self.batch.inputs.clone()
                inputs[..., end - width : end] = own.roll(own.shape[1] // 2 + 1, 1)
                yield title, self.network(inputs=inputs, steps=False)[0]

    def marginal(self) -> Floats:
        return self._counted(torch.zeros_like(self.examples.bins), torch.zeros(2))

    def persistence(self) -> Floats:
        """Each bin given the last one, and the last step again."""
        examples = self.examples
        last = self._lagged(self.rows, 1).numpy()
        earlier = ((examples.bins + 1) * examples.usable[:, None]).roll(1, 0)
        return self._counted(earlier, torch.from_numpy(rotated(last[:, :2], -last[:, 2])))

    def linear(self) -> Floats:
        """Least squares on the last steps. It gives no probabilities, so no likelihood."""

        def design(rows: Tensor) -> Tensor:
            lags = [self._lagged(rows, lag) for lag in range(1, LAGS + 1)]
            return torch.cat([*lags, torch.ones(len(rows), 1)], 1).double()

        rows = self.fitted[:: len(self.fitted) // _MOST_LINEAR_ROWS + 1]
        weights = np.linalg.lstsq(design(rows).numpy(), self.examples.motion[rows, :2].numpy())[0]
        errors = self.step_errors(design(self.rows) @ torch.from_numpy(weights))
        return np.stack([errors * np.nan, errors])

    def step_errors(self, expected: Tensor) -> Floats:
        return np.asarray(
            (expected - self.examples.motion[self.rows, :2]).square().sum(-1).numpy(), np.float64
        )

    def _lagged(self, rows: Tensor, lag: int) -> Tensor:
        earlier = (rows - lag).clamp(min=0)
        return self.examples.motion[earlier] * self.examples.usable[earlier, None]

    def _counted(self, given: Tensor, expected: Tensor) -> Floats:
        nll = np.zeros(len(self.rows))
        for part, centres in enumerate(self.model.settings.centres):
            cases, bins = given[:, part].numpy(), self.examples.bins[:, part].numpy()
            counts = np.full((len(centres) + 1, len(centres)), 0.5)
            np.add.at(counts, (cases[self.fitted], bins[self.fitted]), 1)
            nll -= np.log(counts / counts.sum(1, keepdims=True))[cases[self.rows], bins[self.rows]]
        return np.stack([nll, self.step_errors(expected)])
