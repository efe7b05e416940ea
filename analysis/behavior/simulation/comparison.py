"""`simulate=true`: a model's groups, set beside the real one."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from analysis.behavior.features.pairs import LAGS_S, Pairs
from analysis.behavior.inputs.recording import Recording
from analysis.behavior.inputs.trial import Trial
from analysis.behavior.model import load_movement
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.report.charts import Distributions
from analysis.behavior.simulation.movement_model import MovementModel
from analysis.behavior.simulation.rollout import Rollout
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.tracking.assembly import empty_tracks
from analysis.behavior.tracking.tracks import Tracks, median_of, rotated
from analysis.behavior.training.ablations import FULL, Ablations
from analysis.behavior.training.episodes import Episode
from analysis.behavior.training.evaluate import Evaluation
from analysis.behavior.training.movement import check_enough, fit_movement
from analysis.core.errors import InputError
from analysis.core.progress import OnFraction, Progress, between, during
from analysis.core.result import Assessment, Measurement, QualityWarning, Table
from analysis.stats.intervals import bootstrap_mean

MOST_FRAMES = 9000
_MOST_POSITIONS = 1_000_000
_FITTING_FRACTION = 0.8
_CLOSE_ENOUGH = {"iid": 0.2, "speed": 0.15, "wall_distance": 0.15}
_IN_SAMPLE = "It is no score: the model was trained to match this very recording."
_OUT_OF_SAMPLE = "It scores the model, unless these animals were among those that it was trained on."
_FEW_BLOCKED = 0.001
_TITLES = {"iid": "distance between animals", "speed": "speed", "wall_distance": "wall distance"}


@dataclass(frozen=True)
class Simulation:
    runs: list[Tracks]
    joined: Tracks  # one after another, with gaps between
    distributions: Distributions
    assessment: Assessment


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
        model, history = given, []
        ablations = Ablations.of(Evaluation(given, [episode]), len(recording.tracks.names))
    else:
        fit = fit_movement(kind, [episode], parameters, between(progress, 0, _FITTING_FRACTION))
        model, history, ablations, episode = (
            fit.model,
            fit.history,
            fit.ablations,
            fit.episodes[0],
        )
    runs, blocked = run_groups(
        model,
        episode,
        recording,
        parameters.runs,
        parameters.seed,
        during(progress, "Simulating", _FITTING_FRACTION),
    )
    joined = _joined(runs, round(LAGS_S[1] * recording.units.second) + 2)
    real, simulated = (distributions_of(tracks, recording) for tracks in (recording.tracks, joined))
    table, summary, off = _compared(
        real, simulated, [distributions_of(run, recording) for run in runs], recording, is_fitted=not given
    )
    off += ["avoidance of walls"] * (blocked > _FEW_BLOCKED)
    if off:
        message = (
            f"The simulated {' and '.join(off)} did not come out as in the recording. Try a higher effort."
        )
        warnings.append(QualityWarning(code="simulation_differs", message=message))
    summary["wall_steps"] = Measurement(
        title="Simulated steps into a wall",
        value=100 * blocked,
        unit="%",
        digits=3,
        note="The wall stopped them.",
    )
    scored = {"nll": ("Next step: NLL", ablations.models[FULL][0])}
    scored |= {
        f"gain_{group}": (f"Gain from {group}", estimate) for group, estimate in ablations.added.items()
    }
    for key, (title, estimate) in scored.items():
        assert estimate
        summary[key] = Measurement(
            title=title, value=estimate.value, interval=estimate.interval, unit="nats", digits=3
        )
    note = (
        "The movement model was trained on other recordings, and is used as it is."
        if given
        else "The movement model was fitted to four of every five blocks of this recording, and scored on "
        "the fifth. It was then trained on its own simulations to match the recording's spacing, wall "
        "distance, speed and turning. So agreement in those shows that the fit worked; follow and TLVC are "
        "the independent checks."
    )
    assessment = Assessment(
        summary=summary,
        warnings=warnings,
        figures=[*ablations.figures(), *history],
        tables=[table, ablations.table(kind.length)],
        notes=[note],
    )
    return Simulation(runs, joined, simulated, assessment)


def _unsuited(model: MovementModel, kind: RecordingKind, parameters: BehaviorParameters) -> str:
    if parameters.network == "baseline" != model.settings.network:
        return "you chose the baseline LSTM"
    return model.settings.kind.unlike(kind)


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
        run.points /= episode.scale
        run.headings, run.seen = headings, ~run.seen
        runs.append(run)
    return runs, blocked


def median_ratios(recording: Recording, runs: list[Tracks]) -> dict[str, float]:
    """Simulated over real, by the measure's title."""
    real, simulated = (
        distributions_of(recording.tracks, recording),
        [distributions_of(run, recording) for run in runs],
    )
    medians = {key: median_of(real.values[key]) for key in _TITLES}
    pooled = Distributions.joined(simulated)
    return {_TITLES[key]: median_of(pooled.values[key]) / true for key, true in medians.items() if true > 0}


def distributions_of(tracks: Tracks, recording: Recording) -> Distributions:
    return Distributions.of(tracks, Pairs.of(tracks, recording.units.second), recording)


def _joined(runs: list[Tracks], gap: int) -> Tracks:
    def laid(name: str, filler: float) -> np.typing.NDArray[np.generic]:
        parts = [getattr(run, name) for run in runs]
        blank = np.full((gap, *parts[0].shape[1:]), filler, parts[0].dtype)
        return np.concatenate([piece for part in parts for piece in (part, blank)])

    arrays = {"points": laid("points", np.nan), "headings": laid("headings", np.nan)}
    arrays |= {"seen": laid("seen", 0), "jumps": laid("jumps", 0)}
    return replace(runs[0], ticks=np.arange(len(arrays["seen"]), dtype=np.float64), **arrays)  # type: ignore[arg-type]


def _compared(
    real: Distributions,
    simulated: Distributions,
    runs: list[Distributions],
    recording: Recording,
    is_fitted: bool,
) -> tuple[Table, dict[str, Measurement], list[str]]:
    units, summary, off = recording.units, {}, []
    lines: list[list[str | int | float | None]] = []
    for key, title in _TITLES.items():
        true, ours = (median_of(own.values[key]) for own in (real, simulated))
        if not true > 0:
            continue
        each = np.array([median_of(run.values[key]) / true for run in runs])
        spread = bootstrap_mean((each - np.mean(each) + ours / true).tolist())
        lines.append(
            [
                f"{title.capitalize()} ({units.speed if key == 'speed' else units.length})",
                true,
                ours,
                ours / true,
            ]
        )
        summary[f"simulated_{key}"] = Measurement(
            title=f"Simulated {title}",
            value=ours / true,
            interval=spread if len(runs) > 4 else None,
            unit="× real",
            digits=2,
            note=f"Of medians; the interval is over runs. {_IN_SAMPLE if is_fitted else _OUT_OF_SAMPLE}",
        )
        off += [title] * (abs(ours / true - 1) > _CLOSE_ENOUGH[key])
    header = ["Median", "Real", "Simulated", "Ratio"]
    caption = (
        f"{len(runs)} runs of {len(runs[0].moves) // len(recording.tracks.names) + 1:,} frames, each "
        "from a real moment."
    )
    return (
        Table(key="simulation", title="Real and simulated", caption=caption, header=header, rows=lines),
        summary,
        off,
    )
