"""Fitting a movement model from start to end, for one recording or many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import torch

from analysis.behavior.parameters import FittingParameters
from analysis.behavior.simulation.model import Model
from analysis.behavior.simulation.settings import Kind
from analysis.behavior.training.ablations import Answers, history_figures
from analysis.behavior.training.closed_loop import fit_closed_loop
from analysis.behavior.training.episodes import Episode
from analysis.behavior.training.evaluate import Examination
from analysis.behavior.training.fitting import fit_steps, prepare
from analysis.core.errors import InputError
from analysis.core.figures import Figure
from analysis.core.progress import Progress

LEAST_FITTED, LEAST_SCORED = 400, 50
_STEPS_SHARE = 0.4


@dataclass(frozen=True)
class Learned:
    model: Model
    episodes: list[Episode]  # with their animals' identities
    answers: Answers
    history: list[Figure]


def check_enough(episodes: Sequence[Episode]) -> None:
    fitted = sum(int(episode.fitted.sum()) for episode in episodes)
    scored = sum(int(episode.usable.sum()) for episode in episodes) - fitted
    if (
        fitted < LEAST_FITTED
        or scored < LEAST_SCORED
        or not all(episode.fitted.any() for episode in episodes)
    ):
        raise InputError(
            f"A movement model needs some {LEAST_FITTED + 2 * LEAST_SCORED} measured steps, spread over the "
            f"recording; there are {fitted + scored:,}.",
            "Give a longer recording, or do not simulate.",
            file=min(episodes, key=lambda episode: int(episode.fitted.sum())).name,
        )
    for episode in episodes:
        episode.openings()


def learn(
    kind: Kind,
    episodes: Sequence[Episode],
    parameters: FittingParameters,
    progress: Progress,
    *,
    for_strangers: bool = False,
    counts: Sequence[int] | None = None,
) -> Learned:
    """A model `for_strangers` is trained to simulate animals whose identity it does not know."""
    check_enough(episodes)
    torch.manual_seed(parameters.seed)
    firsts = accumulate((episode.usable.shape[1] for episode in episodes), initial=0)
    named = [replace(episode, first_animal=first) for episode, first in zip(episodes, firsts, strict=False)]
    lessons = prepare(kind, named, counts)
    model = lessons.model
    steps = fit_steps(
        lessons, parameters.effort, lambda share: progress("Fitting the model", share * _STEPS_SHARE)
    )
    del lessons
    answers = Answers.of(Examination(model, named), max(episode.usable.shape[1] for episode in named))
    rounds = fit_closed_loop(
        model,
        episodes if for_strangers else named,
        parameters.effort,
        np.random.default_rng(parameters.seed),
        lambda share: progress("Training on its own simulations", _STEPS_SHARE + share * (1 - _STEPS_SHARE)),
    )
    return Learned(model, named, answers, history_figures(steps, rounds))
