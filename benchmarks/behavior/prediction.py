"""The next step in group 31, by models fitted to groups 1 and 9, for as many batches, on the same bins."""

import time

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.behavior.parameters import FittingParameters
from analysis.behavior.simulation.comparison import median_ratios, run_groups
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.observations import BASELINE_INPUTS, layout
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.training.ablations import Ablations, in_words
from analysis.behavior.training.evaluate import Evaluation
from analysis.behavior.training.fitting import BATCH, MOST_STEPS, WINDOW
from analysis.behavior.training.movement import fit_movement
from analysis.core.arrays import Floats
from analysis.core.progress import no_progress
from analysis.learn.fitting import fit
from benchmarks.behavior.data import ELEPHANT_FISH, GROUP_31, elephant_fish
from benchmarks.common import print_table

COUNTS = (18, 26, 17)  # the published numbers of bins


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


def plain_losses(evaluation: Evaluation) -> Floats:
    network, starts = PlainGru(evaluation.model.network.limbs), evaluation.examples.starts(WINDOW)

    def batch_loss(_: torch.device) -> Tensor:
        network.cpu()
        batch = evaluation.examples[
            starts[torch.randint(len(starts), (BATCH,))] + torch.arange(WINDOW)[:, None]
        ]
        nll, step = network(batch.inputs, batch.bins)
        loss: Tensor = (nll + 0.5 * (step - batch.motion[..., :2]).square().sum(-1))[batch.usable].mean()
        return loss

    fit(network, batch_loss, steps=MOST_STEPS, learning_rate=8e-3, weight_decay=0.1)
    with torch.no_grad():
        nll, step = network(evaluation.batch.inputs, evaluation.batch.bins)
    return np.stack([nll[evaluation.picked].numpy(), evaluation.step_errors(step[evaluation.picked])])


def run() -> None:
    recordings = {name: elephant_fish(name) for name in ELEPHANT_FISH}
    fitted = [Episode.of(own) for name, own in recordings.items() if name not in GROUP_31]
    held_out = [Episode.of(recordings[name], held_out=True) for name in GROUP_31]
    started = time.process_time()
    kind = RecordingKind.of(recordings["diff1"])
    model = fit_movement(kind, fitted, FittingParameters(), no_progress, anonymous=True, counts=COUNTS).model
    print(f"\nTraining took {time.process_time() - started:.0f} s of CPU.")
    evaluation = Evaluation(model, [*(episode.wholly_fitted() for episode in fitted), *held_out])
    ablations, ours, plain = Ablations.of(evaluation, 3), evaluation.network(), plain_losses(evaluation)
    table = ablations.table("px")
    gru = ["Plain GRU, 64 units", *(in_words(evaluation.estimate(v)) for v in (*plain, *(plain - ours)))]
    steering = evaluation.network(lean=True)
    final = [
        "Network, after the closed loop",
        *(in_words(evaluation.estimate(v)) for v in (*steering, *(steering - ours))),
    ]
    print_table(
        f"The next step in group 31, {ablations.steps:,} steps", table.header, [gru, *table.rows, final]
    )
    gains = [
        [group, in_words(ablations.added[group]), in_words(ablations.unique[group])]
        for group in ablations.added
    ]
    print_table("Gains in nats a step", ["Input", "Added to own motion", "Beyond all the others"], gains)
    rows = []
    for name, episode in zip(GROUP_31, held_out, strict=True):
        runs, blocked = run_groups(model, episode, recordings[name], 8, 0, no_progress)
        rows.append([f"Simulated, {name}", *median_ratios(recordings[name], runs).values(), f"{blocked:.3%}"])
        # What a perfect copy of the fitted groups would score.
        others = [own.tracks for other, own in recordings.items() if other not in GROUP_31]
        rows.append([f"Groups 1 and 9, {name}", *median_ratios(recordings[name], others).values(), ""])
    header = ["Medians", "Distance between fish", "Speed", "Wall distance", "Steps into a wall"]
    print_table("Multiples of the medians of recordings that the model never saw", header, rows)
