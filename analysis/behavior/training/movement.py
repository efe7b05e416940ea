"""Fitting a movement model from start to end, for one recording or many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import torch

from analysis.behavior.parameters import FittingParameters
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.training.ablations import Ablations, history_figures
from analysis.behavior.training.closed_loop import fit_closed_loop
from analysis.behavior.training.evaluate import Evaluation
from analysis.behavior.training.fitting import fit_steps, prepare
from analysis.behavior.training.movement_model import MovementModel
from analysis.core.errors import InputError
from analysis.core.figures import Figure
from analysis.core.progress import Progress, during

LEAST_FITTED, LEAST_SCORED = 400, 50
_STEPS_FRACTION = 0.4


@dataclass(frozen=True)
class FittedModel:
    model: MovementModel
    episodes: list[Episode]  # with their animals' identities
    ablations: Ablations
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


def fit_movement(
    kind: RecordingKind,
    episodes: Sequence[Episode],
    parameters: FittingParameters,
    progress: Progress,
    *,
    anonymous: bool = False,
    counts: Sequence[int] | None = None,
) -> FittedModel:
    """An `anonymous` model is trained to simulate animals whose identity it does not know."""
    check_enough(episodes)
    torch.manual_seed(parameters.seed)
    firsts = accumulate((episode.usable.shape[1] for episode in episodes), initial=0)
    named = [replace(episode, first_animal=first) for episode, first in zip(episodes, firsts, strict=False)]
    training_set = prepare(kind, named, parameters.network, counts)
    model = training_set.model
    steps = fit_steps(
        training_set, parameters.effort, during(progress, "Fitting the model", 0, _STEPS_FRACTION)
    )
    del training_set
    ablations = Ablations.of(Evaluation(model, named), max(episode.usable.shape[1] for episode in named))
    rounds = fit_closed_loop(
        model,
        episodes if anonymous else named,
        parameters.effort,
        np.random.default_rng(parameters.seed),
        during(progress, "Training on its own simulations", _STEPS_FRACTION),
    )
    return FittedModel(model, named, ablations, history_figures(steps, rounds))
