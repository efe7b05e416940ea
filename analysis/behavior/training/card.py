"""Fitting a movement model for other recordings, with the scores that its card gives."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import torch

from analysis.behavior.parameters import FittingParameters
from analysis.behavior.simulation.comparison import median_ratios
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.tracking.recording import Recording
from analysis.behavior.training.ablations import CHANCE, FULL, LINEAR, PERSISTENCE, Ablations
from analysis.behavior.training.evaluate import Evaluation
from analysis.behavior.training.movement import fit_movement
from analysis.behavior.training.movement_model import MovementModel
from analysis.behavior.training.rollout import run_groups
from analysis.core.cards import Score
from analysis.core.errors import InputError
from analysis.core.figures import Figure
from analysis.core.progress import Progress, between, no_progress

_MOST_SIMULATED, _RUNS = 6, 8


def fit_for_card(
    kind: RecordingKind,
    fitted: Sequence[Episode],
    unseen: Sequence[tuple[Recording, Episode]],
    parameters: FittingParameters,
    folder: Path,
    progress: Progress,
) -> tuple[list[Score], list[Figure]]:
    torch.set_num_threads(1)
    held_out = [episode for _, episode in unseen]
    fit = fit_movement(kind, fitted, parameters, between(progress, 0.1, 0.9), anonymous=True)
    fit.model.save(folder)
    scores = list(_scores(fit.ablations, kind, "held-back blocks of the fitted recordings"))
    if any(episode.usable.any() for episode in held_out):
        progress("Scoring", 0.9)
        evaluation = Evaluation(fit.model, [*(episode.wholly_fitted() for episode in fitted), *held_out])
        ablations = Ablations.of(evaluation, max(episode.usable.shape[1] for episode in held_out))
        scores += _scores(ablations, kind, f"{len(held_out)} held-out recordings")
        scores += _simulation_scores(fit.model, unseen[:_MOST_SIMULATED], parameters.seed)
    return scores, [*fit.ablations.figures(), *fit.history]


def _simulation_scores(
    model: MovementModel, unseen: Sequence[tuple[Recording, Episode]], seed: int
) -> Iterator[Score]:
    errors = defaultdict(list)
    for recording, episode in unseen:
        with suppress(InputError):  # no frame shows every animal
            runs = run_groups(model, episode, recording, _RUNS, seed, no_progress)[0]
            for title, ratio in median_ratios(recording, runs).items():
                errors[title].append(100 * abs(ratio - 1))
    for title, own in errors.items():
        name = f"Simulated {title}: error of the median in the worst recording, %"
        yield Score(name=name, value=max(own), measured_on=f"{len(own)} held-out recordings")


def _scores(ablations: Ablations, kind: RecordingKind, measured_on: str) -> Iterator[Score]:
    for column, measure in enumerate(("NLL of the next step, nats", f"Step MSE, {kind.length}²")):
        chance = ablations.models[CHANCE][column]
        for name in (FULL, PERSISTENCE, LINEAR):
            if chance and (own := ablations.models[name][column]):
                title = f"{measure}: {name.lower()}"
                yield Score(
                    name=title,
                    value=own.value,
                    interval=own.interval,
                    chance=chance.value,
                    measured_on=measured_on,
                )
    for group, gain in ablations.added.items():
        yield Score(
            name=f"Gain from {group}, nats",
            value=gain.value,
            interval=gain.interval,
            chance=0,
            measured_on=measured_on,
        )
