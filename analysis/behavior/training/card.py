"""Fitting a movement model for other recordings, with the scores that its card gives."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from analysis.behavior.parameters import FittingParameters
from analysis.behavior.simulation.settings import Kind
from analysis.behavior.training.ablations import CHANCE, FULL, LINEAR, PERSISTENCE, Answers
from analysis.behavior.training.episodes import Episode
from analysis.behavior.training.evaluate import Examination
from analysis.behavior.training.movement import learn
from analysis.core.cards import Score
from analysis.core.figures import Figure
from analysis.core.progress import Progress


def fit_for_card(
    kind: Kind,
    fitted: Sequence[Episode],
    held_out: Sequence[Episode],
    parameters: FittingParameters,
    folder: Path,
    progress: Progress,
) -> tuple[list[Score], list[Figure]]:
    torch.set_num_threads(1)
    learned = learn(
        kind, fitted, parameters, lambda stage, share: progress(stage, 0.1 + 0.8 * share), for_strangers=True
    )
    learned.model.save(folder)
    scores = list(_scores(learned.answers, kind, "held-back blocks of the fitted recordings"))
    if any(episode.usable.any() for episode in held_out):
        progress("Scoring", 0.9)
        exam = Examination(learned.model, [*(episode.wholly_fitted() for episode in fitted), *held_out])
        answers = Answers.of(exam, max(episode.usable.shape[1] for episode in held_out))
        scores += _scores(answers, kind, f"{len(held_out)} held-out recordings")
    return scores, [*learned.answers.figures(), *learned.history]


def _scores(answers: Answers, kind: Kind, measured_on: str) -> Iterator[Score]:
    for column, measure in enumerate(("NLL of the next step, nats", f"Step MSE, {kind.length}²")):
        chance = answers.models[CHANCE][column]
        for name in (FULL, PERSISTENCE, LINEAR):
            if chance and (own := answers.models[name][column]):
                title = f"{measure}: {name.lower()}"
                yield Score(
                    name=title,
                    value=own.value,
                    interval=own.interval,
                    chance=chance.value,
                    measured_on=measured_on,
                )
    for group, gain in answers.added.items():
        yield Score(
            name=f"Gain from {group}, nats",
            value=gain.value,
            interval=gain.interval,
            chance=0,
            measured_on=measured_on,
        )
