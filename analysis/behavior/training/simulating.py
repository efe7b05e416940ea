"""`simulate=true`: take or fit a movement model, score its next step, and let it move groups."""

from dataclasses import replace
from pathlib import Path

import torch

from analysis.behavior.inputs.arena import NO_WALL
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.simulation.comparison import Simulation, compare
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.tracking.trial import Trial
from analysis.behavior.training.ablations import FULL, Ablations
from analysis.behavior.training.evaluate import Evaluation
from analysis.behavior.training.movement import FittedModel, check_enough, fit_movement
from analysis.behavior.training.movement_model import MovementModel, load_movement
from analysis.behavior.training.rollout import run_groups
from analysis.core.errors import InputError
from analysis.core.progress import Progress, between, during
from analysis.core.result import Assessment, Measurement, QualityWarning

_FITTING_FRACTION = 0.8
_GIVEN = "The movement model was trained on other recordings, and is used as it is."
_FITTED = (
    "The movement model was fitted to four of every five blocks of this recording, and scored on the fifth. "
    "It was then trained on its own simulations to match the recording's spacing, wall distance, speed and "
    "turning. So agreement in those shows that the fit worked; follow and TLVC are the independent checks."
)


def simulate(trial: Trial, parameters: BehaviorParameters, folder: Path, progress: Progress) -> Simulation:
    """By the movement model in `folder` where that suits the recording, and otherwise by a new one."""
    if trial.has_several_arenas:
        fix = "Give one arena's outline alone; or train a model on them all, and simulate by that."
        raise InputError("A simulation is of one arena, and there are several.", fix, code="bad_parameter")
    (recording,) = trial.recordings
    torch.set_num_threads(1)  # the network is too small to share out
    episode, kind, warnings = Episode.of(recording), RecordingKind.of(recording), []
    given = load_movement(folder)
    if given and (unlike := _unsuited(given, kind, parameters)):
        message = f"The model's movement does not suit this recording: {unlike}. A new one was fitted to it."
        warnings.append(QualityWarning(code="model_unsuited", message=message))
        given = None
    if given:
        check_enough([episode])
        ablations = Ablations.of(Evaluation(given, [episode]), len(recording.tracks.names))
        fit = FittedModel(given, [episode], ablations, history=[])
    else:
        fit = fit_movement(kind, [episode], parameters, between(progress, 0, _FITTING_FRACTION))
    on_step = during(progress, "Simulating", _FITTING_FRACTION)
    runs, blocked = run_groups(
        fit.model, fit.episodes[0], recording, parameters.runs, parameters.seed, on_step
    )
    simulation = compare(recording, runs, blocked, is_fitted=not given)
    assessment = Assessment(
        summary=simulation.assessment.summary | _scores(fit.ablations, recording.arena.is_known),
        warnings=[*warnings, *simulation.assessment.warnings],
        figures=[*fit.ablations.figures(), *fit.history],
        tables=[*simulation.assessment.tables, fit.ablations.table(kind.length)],
        notes=[_GIVEN if given else _FITTED],
    )
    return replace(simulation, assessment=assessment)


def _unsuited(model: MovementModel, kind: RecordingKind, parameters: BehaviorParameters) -> str:
    if parameters.network != model.settings.network:
        return f"its network is {model.settings.network}, and network is set to {parameters.network}"
    return model.settings.kind.unlike(kind)


def _scores(ablations: Ablations, knows_walls: bool) -> dict[str, Measurement]:
    scored = {"nll": ("Next step: NLL", ablations.models[FULL][0])}
    scored |= {f"gain_{group}": (f"Gain from {group}", gain) for group, gain in ablations.added.items()}
    summary = {
        key: Measurement(title=title, value=own.value, interval=own.interval, unit="nats", digits=3)
        for key, (title, own) in scored.items()
        if own
    }
    if not knows_walls:
        summary["gain_walls"] = Measurement(title="Gain from walls", value=None, unit="nats", note=NO_WALL)
    return summary
