"""Simulations and the next step of group 31, by models that were fitted to groups 1 and 9 alone."""

import time

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.behavior.geometry.vectors import median_of
from analysis.behavior.parameters import FittingParameters
from analysis.behavior.simulation.comparison import distributions_of, median_ratios
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.observations import BASELINE_INPUTS, GROUPS, layout
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.tracking.recording import Recording
from analysis.behavior.training.ablations import in_words
from analysis.behavior.training.evaluate import LAGS, Evaluation
from analysis.behavior.training.fitting import BATCH, WINDOW, fit_steps, prepare
from analysis.behavior.training.movement import fit_movement
from analysis.behavior.training.movement_model import MovementModel
from analysis.behavior.training.rollout import run_groups
from analysis.core.arrays import Floats
from analysis.core.progress import no_progress
from analysis.learn.fitting import fit
from benchmarks.behavior.data import ELEPHANT_FISH, GROUP_31, GROUPS_OF_FISH, elephant_fish
from benchmarks.publishing import publish, publish_table

COUNTS = (18, 26, 17)  # the published numbers of bins
_MEDIANS = ("Spacing", "Speed", "Wall distance")


class PlainGru(nn.Module):
    """Locomotion and rays in; three independent sets of bins out, and the step by regression."""

    def __init__(self, limbs: int) -> None:
        super().__init__()
        self.used = torch.tensor(
            [t in BASELINE_INPUTS for t, _, width in layout(limbs) for _ in range(width)] + [True]
        )
        self.gru, self.out = nn.GRU(int(self.used.sum()), 64), nn.Linear(64, sum(COUNTS) + 2)

    def forward(self, inputs: Tensor, bins: Tensor) -> tuple[Tensor, Tensor]:
        *parts, step = self.out(self.gru(inputs[..., self.used])[0]).split([*COUNTS, 2], -1)
        losses = [
            functional.cross_entropy(p.movedim(-1, 1), bins[..., n], reduction="none")
            for n, p in enumerate(parts)
        ]
        return torch.stack(losses).sum(0), step


def plain_losses(evaluation: Evaluation, batches: int) -> Floats:
    network, starts = PlainGru(evaluation.model.network.limbs), evaluation.examples.starts(WINDOW)

    def batch_loss(_: torch.device) -> Tensor:
        network.cpu()
        batch = evaluation.examples[
            starts[torch.randint(len(starts), (BATCH,))] + torch.arange(WINDOW)[:, None]
        ]
        nll, step = network(batch.inputs, batch.bins)
        loss: Tensor = (nll + 0.5 * (step - batch.motion[..., :2]).square().sum(-1))[batch.usable].mean()
        return loss

    fit(network, batch_loss, steps=batches, learning_rate=8e-3, weight_decay=0.1)
    with torch.no_grad():
        nll, step = network(evaluation.batch.inputs, evaluation.batch.bins)
    return np.stack([nll[evaluation.picked].numpy(), evaluation.step_errors(step[evaluation.picked])])


def run() -> None:
    recordings = {name: elephant_fish(name) for name in ELEPHANT_FISH}
    fitted = [Episode.of(own) for name, own in recordings.items() if name not in GROUP_31]
    held_out = {name: Episode.of(recordings[name], held_out=True) for name in GROUP_31}
    kind, started = RecordingKind.of(recordings["diff1"]), time.process_time()
    model = fit_movement(kind, fitted, FittingParameters(), no_progress, anonymous=True, counts=COUNTS).model
    publish("behavior/training-time", f"{time.process_time() - started:.0f} s")
    _simulations(model, held_out, recordings)
    _differences_between_groups(recordings)
    _next_steps(model, fitted, list(held_out.values()))


def _next_steps(model: MovementModel, fitted: list[Episode], held_out: list[Episode]) -> None:
    episodes = [*(episode.wholly_fitted() for episode in fitted), *held_out]
    baseline = prepare(model.settings.kind, fitted, "baseline", COUNTS)
    batches = len(fit_steps(baseline, 1.0, no_progress))  # the same recordings give every network as many
    evaluation = Evaluation(model, episodes)
    losses = {
        "Chance: the bins' frequencies, and no step": evaluation.marginal(),
        "Persistence": evaluation.persistence(),
        f"Linear, {LAGS} lags": evaluation.linear(),
        f"A plain GRU on locomotion and rays, {batches:,} batches": plain_losses(evaluation, batches),
        "`network=baseline`, as many batches": Evaluation(baseline.model, episodes).network(),
        "`network=n-node`, as many batches, after the closed loop": evaluation.network(lean=True),
    }
    publish_table(
        "behavior/next-step",
        [f"Model, on {len(evaluation.rows):,} steps", "NLL, nats", "Step MSE, px²"],
        (
            [name, *(in_words(evaluation.estimate(v) if np.isfinite(v).all() else None) for v in own)]
            for name, own in losses.items()
        ),
    )
    alone = evaluation.network([], steps=False)[0]
    gains = {group: alone - evaluation.network([group], steps=False)[0] for group in GROUPS[:3]}
    publish_table(
        "behavior/gains",
        ["Added to the animal's own motion", "Gain, nats a step"],
        ([group.capitalize(), in_words(evaluation.estimate(gain))] for group, gain in gains.items()),
    )


def _simulations(
    model: MovementModel, held_out: dict[str, Episode], recordings: dict[str, Recording]
) -> None:
    rows = []
    for name, episode in held_out.items():
        runs, blocked = run_groups(model, episode, recordings[name], 16, 0, no_progress)
        errors = (f"{ratio - 1:+.0%}" for ratio in median_ratios(recordings[name], runs).values())
        rows.append([f"`{name}`", *errors, f"{blocked:.2%}"])
    publish_table("behavior/simulation", ["Unseen recording", *_MEDIANS, "Steps into a wall"], rows)


def _differences_between_groups(recordings: dict[str, Recording]) -> None:
    """What a perfect copy of the other groups would score, at the size of the animals that it stands for."""
    values = {name: distributions_of(own.tracks, own).values for name, own in recordings.items()}
    rows = []
    for group, names in GROUPS_OF_FISH.items():
        worst = []
        for key in ("iid", "speed", "wall_distance"):
            scaled = {name: own[key] / recordings[name].size for name, own in values.items()}
            others = median_of(np.concatenate([own for name, own in scaled.items() if name not in names]))
            worst.append(max((others / median_of(scaled[name]) - 1 for name in names), key=abs))
        rows.append([group, *(f"{error:+.0%}" for error in worst)])
    publish_table("behavior/groups", ["Group, by its worst recording", *_MEDIANS], rows)
