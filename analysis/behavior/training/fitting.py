"""Fitting a model to the next step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from analysis.behavior.features.bins import locomotion_bins
from analysis.behavior.geometry.vectors import wrapped
from analysis.behavior.parameters import NetworkKind
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.observations import GROUPS
from analysis.behavior.simulation.settings import MovementSettings, RecordingKind
from analysis.behavior.training.dataset import Examples
from analysis.behavior.training.movement_model import MovementModel
from analysis.behavior.training.networks import QUANTILES
from analysis.core.arrays import Floats
from analysis.core.progress import OnFraction
from analysis.learn.fitting import fit

WINDOW = 32
BATCH = 48
EPOCHS = 24
MOST_STEPS = 3000
_SETTLING = 3  # steps of a window before the memory is of use
_SHOWN_ALL, _SHOWN_EACH = 0.5, 0.5


@dataclass(frozen=True)
class TrainingSet:
    """Draws batches of the real steps that may be fitted."""

    model: MovementModel
    examples: Examples
    starts: Tensor
    window: int

    def loss(self, count: int = BATCH) -> tuple[Tensor, Tensor]:
        """The mean negative log likelihood, and the pose's errors in units of their usual change."""
        network = self.model.network
        batch = self.examples[
            self.starts[torch.randint(len(self.starts), (count,))] + torch.arange(self.window)[:, None]
        ]
        shown = (torch.rand(count, len(GROUPS)) < _SHOWN_EACH) | (torch.rand(count, 1) < _SHOWN_ALL)
        latent = network(batch.inputs, batch.identities[0], shown.float())[0]
        counted = batch.usable.clone()
        counted[:_SETTLING] = False
        nll = (network.negative_log_likelihood(latent, batch.bins) * counted).sum() / counted.sum().clamp(1)
        if not network.predicts_pose:
            return nll, torch.zeros(1, 1)
        errors = network.reshaping(latent, batch.inputs, batch.motion) - batch.reshaping / network.pose_scale
        return nll, errors[counted & shown[:, GROUPS.index("pose")] & ~batch.reshaping.isnan().any(-1)]


def prepare(
    kind: RecordingKind,
    episodes: Sequence[Episode],
    network: NetworkKind = "n-node",
    counts: Sequence[int] | None = None,
) -> TrainingSet:
    """A new model whose bins and scales suit the fitted steps of `episodes`, which it also sees mirrored."""
    body = float(np.median([episode.body for episode in episodes]))
    if scales_with_body := all(episode.is_body_measured for episode in episodes):
        episodes = [episode.resized(body) for episode in episodes]
    both = [*episodes, *(episode.mirror() for episode in episodes)]
    moves = np.concatenate([episode.next_moves[episode.fitted] for episode in both])
    usual = np.maximum(np.abs(moves).mean(0), 1e-6)
    model = MovementModel.untrained(
        MovementSettings(
            centres=[knee.bins.centres.tolist() for knee in locomotion_bins(moves, counts)],
            scales=(body, usual[0], usual[2]),
            scales_with_body=scales_with_body,
            kind=kind,
            network=network,
            identities=sum(episode.usable.shape[1] for episode in episodes),
        )
    )
    examples = Examples.of(both, model)
    _describe_bins(model, moves)
    _set_scales(model, examples)
    examples.inputs = model.network.standardized(examples.inputs)
    window = min(WINDOW, 3 * int(max((episode.blocks == 0).sum() for episode in episodes)))
    return TrainingSet(model, examples, examples.starts(window), window)


def fit_steps(training_set: TrainingSet, effort: float, on_step: OnFraction) -> list[float]:
    """Give each batch's negative log likelihood."""
    network, history = training_set.model.network, []
    real_steps = len(training_set.starts) / 2
    steps = max(round(effort * min(max(EPOCHS * real_steps / (BATCH * WINDOW), 150), MOST_STEPS)), 10)

    def batch_loss(_: torch.device) -> Tensor:
        network.cpu()  # it is too small to gain from a GPU
        nll, errors = training_set.loss()
        history.append(nll.item())
        pose = functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="sum")
        return nll + pose / max(errors.numel(), 1)

    fit(
        network,
        batch_loss,
        steps=steps,
        learning_rate=8e-3,
        weight_decay=0.1,
        on_step=lambda n, _: on_step(n / steps),
    )
    if network.predicts_pose:
        with torch.no_grad():
            errors = training_set.loss(1000)[1].clamp(-3, 3)
        covariance = errors.T @ errors / max(len(errors), 1)
        network.pose_noise = torch.linalg.cholesky(covariance + 1e-4 * torch.eye(len(covariance)))
    return history


def _describe_bins(model: MovementModel, moves: Floats) -> None:
    network, bins = model.network, model.binned(moves)
    levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
    for part, centres in enumerate(model.settings.centres):
        for index, centre in enumerate(centres):
            offsets = moves[bins[:, part] == index, part] - centre
            spread = (
                np.quantile(wrapped(offsets) if part else offsets, levels) if len(offsets) else 0 * levels
            )
            network.within_bins[part, index] = torch.from_numpy(centre + spread)
    rows, columns = network.step_means.shape[:2]
    angles = network.within_bins[1, :columns]
    facing = torch.stack([angles.cos().mean(1), angles.sin().mean(1)], -1)
    network.step_means = network.within_bins[0, :rows].abs().mean(1)[:, None, None] * facing
    _, step, turn = model.settings.scales
    linear, turns = (network.within_bins[part].mean(1) / usual for part, usual in ((0, step), (2, turn)))
    network.traits[0, :2] = torch.stack([linear, linear.abs()]).asinh()
    network.traits[1, 2:4, :columns] = facing.T
    network.traits[2, 4:] = torch.stack([turns, turns.abs()]).asinh()


def _set_scales(model: MovementModel, examples: Examples) -> None:
    def spread(values: Tensor) -> Tensor:
        deviation = (values - values.nanmean(0)).square().nanmean(0).sqrt()
        return torch.where(deviation > 1e-4, deviation, 1.0)

    network = model.network
    rows = (examples.usable & ~examples.held_back).nonzero()[:, 0]
    sample = examples[rows[torch.randint(len(rows), (20_000,))]]
    network.mean, network.spread = sample.inputs.nanmean(0).nan_to_num(0), spread(sample.inputs)
    network.move_scale, network.pose_scale = spread(sample.motion), spread(sample.reshaping)
    if limbs := network.limbs:
        shapes = sample.inputs[:, -6 * limbs : -4 * limbs]
        network.pose_range = shapes.nanquantile(torch.tensor([0.0005, 0.9995]), 0).nan_to_num(0)
