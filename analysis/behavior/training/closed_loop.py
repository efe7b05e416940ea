"""Training a model on its own simulations.

A model that predicts single steps well still drifts apart or into walls, since it never meets the results
of its own errors. So simulated groups run on, and one layer of the network is trained until they are in
each kind of situation as often as real animals are. This is maximum-entropy imitation: a critic learns what
a step does to each of some moments in the long run, natural policy gradients turn that into weights, and
each moment's multiplier moves by its mismatch. No rule of attraction or avoidance is written anywhere, and
a simulation uses nothing from here but the weights.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.behavior.geometry.ray_casts import nearest_wall, neighbours
from analysis.behavior.geometry.vectors import finite, mean_of
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.observations import NEAR, State
from analysis.behavior.training.movement_model import MovementModel
from analysis.behavior.training.rollout import Rollout
from analysis.core.arrays import Floats
from analysis.core.progress import OnFraction

ROUNDS = 360
ANIMALS = 288  # simulated at once
HORIZON = 32
_WARM_UP = 0.1  # of the rounds, in which only the critic learns
_SETTLED = 0.45  # after which only the multipliers do, so that the gradients' noise cannot undo their work
_DISCOUNT, _TRACE = 0.99, 0.9
_MEMORY = 0.985  # of the gradients, from round to round
_GAIN = 0.04
_RIDGE = 0.02
_FEW_BLOCKED = 2e-4
_MOST_DIVERGENCE = 0.1  # nats a step, from the model of single steps
_LEVELS = np.linspace(0, 1, 201)
_FARTHEST = 7
_WORLDS_AT_ONCE = 4


def situations(state: State, episode: Episode) -> Floats:
    """(moments, animals, 4): how far the others and the wall are, and the last step's length and turn."""
    apart = mean_of(neighbours(state.centres, min(max(state.headings.shape[1] - 1, 1), _FARTHEST))[1], 2)
    wall = nearest_wall(state.centres, episode.arena.corners)[0]
    return np.stack([apart, wall, np.abs(state.moves[..., 0]), np.abs(state.moves[..., 2])], -1)


class Moments:
    """Functions of where a situation ranks among real ones, whose means simulations should match."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        real = np.concatenate([situations(e.state, e).reshape(-1, 4) for e in episodes])
        self.quantiles = [np.quantile(finite(v), _LEVELS) if len(finite(v)) else _LEVELS for v in real.T]
        self.real = torch.from_numpy(np.nan_to_num(mean_of(self.of(real, np.zeros(len(real))), 0))).float()

    def of(self, seen: Floats, blocked: Floats) -> Floats:
        ranks = np.stack([np.interp(seen[..., n], own, _LEVELS) for n, own in enumerate(self.quantiles)], -1)
        sides, extremes = np.clip(10 * ranks - 5, -1, 1), 2 * np.abs(2 * ranks - 1) - 1
        at_wall = np.maximum(1 - 50 * ranks[..., 1:2], 0) + blocked[..., None]
        return np.concatenate([sides, extremes, 3 * at_wall], -1)


class Critic(nn.Module):
    """Expects each moment's discounted sum, so that a step is judged by what it changed."""

    def __init__(self, inputs: int, moments: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 64), nn.SiLU(), nn.Linear(64, moments))
        self.optimizer = torch.optim.Adam(self.parameters(), 3e-3)

    def forward(self, known: Tensor) -> Tensor:
        values: Tensor = 20 * self.layers(known)
        return values

    def advantages(self, known: Tensor, moments: Tensor) -> Tensor:
        """Generalised advantage estimates for all steps but the last; it learns from them too."""
        with torch.no_grad():
            values = self(known)
        gains: Tensor = moments[:-1] + _DISCOUNT * values[1:] - values[:-1]
        for step in range(len(gains) - 2, -1, -1):
            gains[step] += _DISCOUNT * _TRACE * gains[step + 1]
        for part in range(0, 8, 2):
            self.optimizer.zero_grad()
            (self(known[:-1][part::8]) - (values[:-1] + gains)[part::8]).square().mean().backward()
            self.optimizer.step()
        return gains - gains.mean(1, keepdim=True)


def fit_closed_loop(
    model: MovementModel,
    episodes: Sequence[Episode],
    effort: float,
    rng: np.random.Generator,
    on_step: OnFraction,
) -> list[float]:
    """Give each round's mismatch: the root mean square over the moments."""
    network, moments = model.network, Moments(list(map(model.to_scale, episodes)))
    share = ANIMALS // min(len(episodes), _WORLDS_AT_ONCE)
    worlds = [Rollout(model, episode, max(share // episode.usable.shape[1], 2), rng) for episode in episodes]
    count, weights = len(moments.real), network.lean.numel()
    critic = Critic(NEAR + network.combine.out_features, count)
    fisher, gradients, multipliers = (
        torch.zeros(weights, weights),
        torch.zeros(weights, count),
        torch.zeros(count),
    )
    rounds, history, mass = max(round(ROUNDS * effort), 2), [], 0.0
    for number in range(rounds):
        done = number / rounds
        on_step(done)
        parts = [_run(worlds[n], moments) for n in rng.permutation(len(worlds))[:_WORLDS_AT_ONCE]]
        near, hidden, excess, blocked, seen = (torch.cat(part, 1) for part in zip(*parts, strict=True))
        mismatch = -seen.mean((0, 1))
        history.append(float(mismatch[:-1].square().mean().sqrt()))
        if done < _SETTLED:
            gains = critic.advantages(torch.cat([near, hidden.relu()], -1), seen).flatten(0, 1)
            inputs = functional.pad(near, (0, 1), value=1)
            scores = (inputs[:-1, ..., None] * excess[:-1, :, None]).reshape(-1, weights)
            keep = _MEMORY if done > _WARM_UP else 0.85
            fisher = keep * fisher + scores[::4].T @ scores[::4] / len(scores[::4])
            gradients, mass = keep * gradients + scores.T @ gains / len(scores), keep * mass + 1
            ridge = _RIDGE * fisher.diag().mean() * torch.eye(weights)
            directions = torch.linalg.solve(fisher + ridge, gradients)
            effects = directions.T @ gradients / mass  # of each multiplier on each moment
        if done > _WARM_UP:
            gain, matched = _GAIN * min(1, 2 * (1 - done)), effects[:-1, :-1]
            multipliers[:-1] += gain * torch.linalg.solve(
                matched + torch.diag(0.5 * matched.diag() + 1e-3), mismatch[:-1]
            )
            # Real animals never step through the wall, so the last moment is pressed down while these do.
            pressure = (blocked.mean() / _FEW_BLOCKED - 1).clamp(-0.2, 1)
            multipliers[-1] = (multipliers[-1] - 0.2 * gain * pressure).clamp(max=0)
            multipliers *= (
                (2 * _MOST_DIVERGENCE / (multipliers @ effects @ multipliers + 1e-9)).sqrt().clamp(max=1)
            )
            network.lean = (directions @ multipliers).reshape(network.lean.shape)
    return history


def _run(world: Rollout, moments: Moments) -> list[Tensor]:
    """As (steps, animals, ...): near inputs, hidden state, excess traits, blocks, and moments less real."""
    steps, seen = [], []
    for _ in range(HORIZON):
        steps.append(world.step())
        seen.append(situations(world.state, world.episode))
    blocked = np.array([step.blocked for step in steps], float)
    values = torch.from_numpy(moments.of(np.array(seen), blocked))
    return [
        torch.stack([step.inputs[:, :NEAR] for step in steps]),
        torch.stack([step.hidden for step in steps]),
        torch.stack([step.excess for step in steps]),
        torch.from_numpy(blocked).flatten(1),
        (values.flatten(1, 2).float() - moments.real).nan_to_num(0),
    ]
