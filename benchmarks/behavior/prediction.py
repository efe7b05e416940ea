"""The next step in group 31, by models fitted to groups 1 and 9, on the same bins and steps."""

import time

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.behavior.parameters import FittingParameters
from analysis.behavior.simulation.comparison import run_groups
from analysis.behavior.simulation.inputs import layout
from analysis.behavior.simulation.settings import Kind
from analysis.behavior.tracking.tracks import Floats
from analysis.behavior.training.ablations import Answers, in_words
from analysis.behavior.training.episodes import Episode
from analysis.behavior.training.evaluate import Examination
from analysis.behavior.training.movement import learn
from analysis.learn.fitting import fit
from benchmarks.behavior.data import ELEPHANT_FISH, GROUP_31, elephant_fish, quietly
from benchmarks.behavior.simulation import HEADER, row_of
from benchmarks.common import print_table

COUNTS = (18, 26, 17)  # the published numbers of bins
_PLAIN_INPUTS = ("Own last step", "Own last turn", "Wall rays", "Agent rays")


class PlainGru(nn.Module):
    """Locomotion and rays in; three independent sets of bins out, and the step by regression."""

    def __init__(self, limbs: int) -> None:
        super().__init__()
        self.used = torch.tensor(
            [t in _PLAIN_INPUTS for t, _, width in layout(limbs) for _ in range(width)] + [True]
        )
        self.gru, self.out = nn.GRU(int(self.used.sum()), 64), nn.Linear(64, sum(COUNTS) + 2)

    def forward(self, inputs: Tensor, bins: Tensor) -> tuple[Tensor, Tensor]:
        *parts, step = self.out(self.gru(inputs[..., self.used])[0]).split([*COUNTS, 2], -1)
        losses = [
            functional.cross_entropy(p.movedim(-1, 1), bins[..., n], reduction="none")
            for n, p in enumerate(parts)
        ]
        return torch.stack(losses).sum(0), step


def plain_losses(exam: Examination) -> Floats:
    network, starts = PlainGru(exam.model.network.limbs), exam.examples.starts(32)

    def batch_loss(_: torch.device) -> Tensor:
        network.cpu()
        batch = exam.examples[starts[torch.randint(len(starts), (48,))] + torch.arange(32)[:, None]]
        surprise, step = network(batch.inputs, batch.bins)
        loss: Tensor = (surprise + 0.5 * (step - batch.motion[..., :2]).square().sum(-1))[batch.usable].mean()
        return loss

    fit(network, batch_loss, steps=1500, learning_rate=8e-3, weight_decay=0.1)
    with torch.no_grad():
        surprise, step = network(exam.batch.inputs, exam.batch.bins)
    return np.stack([surprise[exam.picked].numpy(), exam.step_errors(step[exam.picked])])


def run() -> None:
    recordings = {name: elephant_fish(name) for name in ELEPHANT_FISH}
    fitted = [Episode.of(own) for name, own in recordings.items() if name not in GROUP_31]
    held_out = [Episode.of(recordings[name], held_out=True) for name in GROUP_31]
    started = time.process_time()
    kind = Kind.of(recordings["diff1"])
    model = learn(kind, fitted, FittingParameters(), quietly, for_strangers=True, counts=COUNTS).model
    print(f"\nTraining took {time.process_time() - started:.0f} s of CPU.")
    exam = Examination(model, [*(episode.wholly_fitted() for episode in fitted), *held_out])
    answers, ours, plain = Answers.of(exam, 3), exam.network(), plain_losses(exam)
    table = answers.table("px")
    gru = ["Plain GRU, 64 units", *(in_words(exam.estimate(v)) for v in (*plain, *(plain - ours)))]
    leaning = exam.network(lean=True)
    final = [
        "Network, after the closed loop",
        *(in_words(exam.estimate(v)) for v in (*leaning, *(leaning - ours))),
    ]
    print_table(
        f"The next step in group 31, {answers.steps:,} steps", table.header, [gru, *table.rows, final]
    )
    gains = [
        [group, in_words(answers.added[group]), in_words(answers.unique[group])] for group in answers.added
    ]
    print_table("Gains in nats a step", ["Input", "Added to own motion", "Beyond all the others"], gains)
    rows = [
        row_of(
            name, recordings[name], *run_groups(model, episode, recordings[name], 8, 0, lambda share: None)
        )
        for name, episode in zip(GROUP_31, held_out, strict=True)
    ]
    print_table("That model's simulations, against recordings that it never saw", HEADER, rows)
