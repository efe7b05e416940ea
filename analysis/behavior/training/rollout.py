"""Simulated groups that move by a model alone."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from analysis.behavior.features.locomotion import advanced
from analysis.behavior.geometry.ray_casts import nearest_wall
from analysis.behavior.geometry.vectors import rotated
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.observations import GROUPS, State, observe
from analysis.behavior.tracking.assembly import empty_tracks
from analysis.behavior.tracking.recording import Recording
from analysis.behavior.tracking.tracks import Tracks
from analysis.behavior.training.movement_model import MovementModel, identities_of, motion_of
from analysis.behavior.training.networks import Latent, Memory
from analysis.core.arrays import Flags
from analysis.core.progress import OnFraction

MOST_FRAMES = 9000
_MOST_POSITIONS = 1_000_000


@dataclass(frozen=True)
class Step:
    inputs: Tensor
    hidden: Tensor
    excess: Tensor  # see `Network.draw`
    blocked: Flags  # it would have crossed the wall


class Rollout:
    """Each starts from a real moment. The wall is solid: a step through it is not taken, and is counted."""

    def __init__(self, model: MovementModel, episode: Episode, count: int, rng: np.random.Generator) -> None:
        self.model, self.episode = model, model.to_scale(episode)
        state = self.episode.state.at(rng.choice(episode.openings(), count))
        usual = model.network.pose_range.mean(0).numpy().reshape(-1, 2)
        self.state = replace(state, shapes=np.where(np.isnan(state.shapes), usual, state.shapes))
        self.identities = identities_of(episode).repeat(count)
        self.shown = torch.ones(len(self.identities), len(GROUPS))
        self.shown[:, -1] = episode.first_animal >= 0
        self.memory: Memory | None = None

    @torch.no_grad()
    def step(self) -> Step:
        network, state, arena = self.model.network, self.state, self.episode.arena
        inputs = network.standardized(
            torch.from_numpy(observe(state, arena, self.model.scales)).flatten(0, 1)
        )
        (hidden, steering), self.memory = network(inputs[None], self.identities, self.shown, self.memory)
        latent = Latent(hidden[0], steering[0])
        drawn, excess = network.draw(latent)
        moves = drawn.double().numpy().reshape(state.moves.shape)
        centres, headings = advanced(state.centres, state.headings, moves)
        blocked = ~(nearest_wall(centres, arena.corners)[0] > 0)
        centres[blocked], moves[blocked, :2] = state.centres[blocked], 0
        shapes = state.shapes
        if network.predicts_pose:
            change = network.reshaping(latent, inputs, motion_of(moves).flatten(0, 1))
            change = (change + torch.randn_like(change) @ network.pose_noise.T) * network.pose_scale
            low, high = network.pose_range.numpy().reshape(2, -1, 2)
            shapes = np.clip(shapes + change.numpy().reshape(shapes.shape), low, high)
        self.state = State(centres, headings, moves, shapes, shapes - state.shapes)
        return Step(inputs, latent.hidden, excess, blocked)


def run_groups(
    model: MovementModel,
    episode: Episode,
    recording: Recording,
    count: int,
    seed: int,
    on_step: OnFraction,
) -> tuple[list[Tracks], float]:
    """Runs in the recording's own coordinates, and the share of steps that went into a wall."""
    real, skeleton = recording.tracks, recording.tracks.skeleton
    frames = min(len(real.ticks), MOST_FRAMES, max(_MOST_POSITIONS // (count * len(real.names)), 100))
    torch.manual_seed(seed)
    groups, states, blocked = Rollout(model, episode, count, np.random.default_rng(seed + 1)), [], 0.0
    for frame in range(frames):
        on_step(frame / frames)
        states.append((groups.state.centres, groups.state.headings, groups.state.shapes))
        blocked += float(groups.step().blocked.mean()) / frames
    runs = []
    for centres, headings, shapes in zip(
        *(np.stack(part, 1) for part in zip(*states, strict=True)), strict=True
    ):
        run = empty_tracks(recording.name, frames, real.names, skeleton, 0)
        run.points[:] = centres[:, :, None]
        run.points[:, :, skeleton.limbs] += rotated(shapes, headings[..., None])
        run.points /= groups.episode.scale
        run.headings, run.seen = headings, ~run.seen
        runs.append(run)
    return runs, blocked
