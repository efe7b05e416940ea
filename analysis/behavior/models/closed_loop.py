"""Training a model on its own simulations.

A model that predicts single steps well still drifts apart or into walls, since it never meets the results
of its own errors. So simulated groups run on, and each step is rewarded by how much more often real animals
than simulated ones are in its situation: the log ratio of their histograms, as in adversarial imitation.
Policy gradients change the network's weights while the real steps hold it in place. No rule of attraction
or avoidance is written anywhere, and the simulation uses nothing from here.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from analysis.behavior.models.episodes import Episode
from analysis.behavior.models.fitting import Lessons
from analysis.behavior.models.inputs import State
from analysis.behavior.models.rollout import Groups
from analysis.behavior.senses import nearest_wall, neighbours
from analysis.behavior.tracks import Floats, finite, mean_of
from analysis.learn.fitting import fit

ROUNDS = 200
ANIMALS = 288  # simulated at once
HORIZON = 32
_BINS = 8
_DISCOUNT, _TRACE = 0.985, 0.9
_WEIGHT = 0.5
_RATE = 1.5e-3
_MEMORY = 0.7  # of the simulated histograms, from round to round
_INTEGRAL = 0.02
_BLOCKED = 10.0  # no real animal steps through a wall, so that log ratio has no floor of its own
_FARTHEST = 7
DEBUG = None


def situations(state: State, episode: Episode) -> Floats:
    """(moments, animals, 4): how far the others and the wall are, and the last step's length and turn."""
    apart = mean_of(neighbours(state.centres, min(max(state.headings.shape[1] - 1, 1), _FARTHEST))[1], 2)
    wall = nearest_wall(state.centres, episode.arena.corners)[0]
    return np.stack([apart, wall, np.abs(state.moves[..., 0]), np.abs(state.moves[..., 2])], -1)


class Judge:
    """Tells one recording's situations from simulated ones, in bins that real animals fill equally."""

    def __init__(self, episode: Episode) -> None:
        real = situations(episode.state, episode)[~episode.held_back].reshape(-1, 4).T
        known = [finite(values) if np.isfinite(values).any() else np.zeros(1) for values in real]
        self.edges = [np.quantile(values, np.arange(1, _BINS) / _BINS) for values in known]
        self.real = self._shares([np.searchsorted(*pair) for pair in zip(self.edges, known, strict=True)])
        self.simulated, self.lasting = self.real.copy(), np.zeros_like(self.real)

    @staticmethod
    def _shares(bins: Sequence[np.typing.NDArray[np.intp]]) -> Floats:
        return np.array([np.bincount(own.ravel(), minlength=_BINS) / own.size for own in bins]) + 0.01

    def rewards(self, seen: Floats) -> Floats:
        bins = [np.searchsorted(edges, np.nan_to_num(seen[..., n])) for n, edges in enumerate(self.edges)]
        self.simulated += (1 - _MEMORY) * (self._shares(bins) - self.simulated)
        ratios = np.log(self.real / self.simulated)
        self.lasting += _INTEGRAL * ratios  # or the real steps' pull would leave a lasting gap
        return np.asarray(sum(table[own] for table, own in zip(ratios + self.lasting, bins, strict=True)))


class Critic(nn.Module):
    """Expects the rewards to come, so that a step is judged by what it changed."""

    def __init__(self, inputs: int, episodes: int) -> None:
        super().__init__()
        self.first, self.episode = nn.Linear(inputs, 64), nn.Embedding(episodes, 64)
        self.rest = nn.Sequential(nn.SiLU(), nn.Linear(64, 32), nn.SiLU(), nn.Linear(32, 1))
        self.episode.weight.data.zero_()
        self.optimizer = torch.optim.Adam(self.parameters(), 4e-3)

    def forward(self, inputs: Tensor, episodes: Tensor) -> Tensor:
        values: Tensor = self.rest(self.first(inputs) + self.episode(episodes))[..., 0]
        return 20 * values

    def advantages(self, inputs: Tensor, episodes: Tensor, rewards: Tensor) -> Tensor:
        """Generalised advantage estimates for all steps but the last; it learns from them too."""
        with torch.no_grad():
            values = self(inputs, episodes)
        gains = (rewards - rewards.mean())[:-1] + _DISCOUNT * values[1:] - values[:-1]
        for step in range(len(gains) - 2, -1, -1):
            gains[step] += _DISCOUNT * _TRACE * gains[step + 1]
        for part in range(4):
            self.optimizer.zero_grad()
            expected = self(inputs[:-1][part::4], episodes)
            (expected - (values[:-1] + gains)[part::4]).square().mean().backward()
            self.optimizer.step()
        return gains - gains.mean()


def fit_closed_loop(
    lessons: Lessons,
    episodes: Sequence[Episode],
    effort: float,
    rng: np.random.Generator,
    on_step: Callable[[float], None],
) -> list[float]:
    """Give each round's mismatch: the mean total variation between real and simulated histograms."""
    model, network, history = lessons.model, lessons.model.network, []
    share = ANIMALS // min(len(episodes), 4)
    worlds = [Groups(model, episode, max(share // episode.usable.shape[1], 2), rng) for episode in episodes]
    judges = [Judge(episode) for episode in episodes]
    critic = Critic(len(network.mean) + 1 + network.combine.out_features, len(episodes))
    rounds = max(round(ROUNDS * effort), 2)

    def imitation(number: int) -> Tensor:
        world, memory = worlds[number], worlds[number].memory
        steps, seen = [], []
        for _ in range(HORIZON):
            steps.append(world.step())
            seen.append(situations(world.state, world.episode))
        rewards = judges[number].rewards(np.array(seen)) - _BLOCKED * np.array([s.blocked for s in steps])
        if DEBUG: DEBUG(len(history), np.array(seen), np.mean([s.blocked for s in steps]))
        inputs, bins = torch.stack([s.inputs for s in steps]), torch.stack([s.bins for s in steps])
        intent = network(inputs, world.identities, world.shown, memory)[0]
        known = torch.cat([inputs, intent.detach().relu()], -1)
        gains = critic.advantages(known, torch.tensor(number), torch.from_numpy(rewards).flatten(1).float())
        return (network.surprise(intent, bins)[:-1] * gains).mean()

    def batch_loss(_: torch.device) -> Tensor:
        network.cpu()
        chosen = rng.permutation(len(worlds))[:4].tolist()
        loss = torch.stack([imitation(number) for number in chosen]).mean()
        history.append(float(np.mean([np.abs(judge.real - judge.simulated).sum(1) / 2 for judge in judges])))
        return _WEIGHT * loss + lessons.total_loss()[0]

    fit(network, batch_loss, steps=rounds, learning_rate=_RATE, on_step=lambda n, _: on_step(n / rounds))
    return history
