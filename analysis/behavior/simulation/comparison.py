"""A model's groups, set beside the real one."""

from dataclasses import dataclass, replace

import numpy as np

from analysis.behavior.features.distributions import Distributions
from analysis.behavior.features.pairs import LAGS_S, Pairs
from analysis.behavior.geometry.vectors import median_of
from analysis.behavior.inputs.arena import NO_WALL
from analysis.behavior.tracking.recording import Recording
from analysis.behavior.tracking.tracks import Tracks
from analysis.core.result import Assessment, Measurement, QualityWarning, Table
from analysis.stats.intervals import bootstrap_mean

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


def compare(recording: Recording, runs: list[Tracks], blocked: float, is_fitted: bool) -> Simulation:
    """`runs` and `blocked` are from `run_groups`, whose model `is_fitted` to this recording, or not."""
    joined = _joined(runs, round(LAGS_S[1] * recording.units.second) + 2)
    real, simulated = (distributions_of(tracks, recording) for tracks in (recording.tracks, joined))
    each = [distributions_of(run, recording) for run in runs]
    table, summary, off = _compared(real, simulated, each, recording, is_fitted)
    off += ["avoidance of walls"] * (recording.arena.is_known and blocked > _FEW_BLOCKED)
    advice = "Try a higher effort." if is_fitted else "These animals may differ from the model's."
    message = f"The simulated {' and '.join(off)} did not come out as in the recording. {advice}"
    summary["wall_steps"] = Measurement(
        title="Simulated steps into a wall",
        value=100 * blocked,
        unit="%",
        digits=3,
        note="The wall stopped them.",
    )
    if not recording.arena.is_known:
        summary["wall_steps"] = summary["wall_steps"].withheld(NO_WALL)
        summary["simulated_wall_distance"] = Measurement(
            title="Simulated wall distance", value=None, unit="× real", note=NO_WALL
        )
    warnings = [QualityWarning(code="simulation_differs", message=message)] if off else []
    return Simulation(runs, joined, simulated, Assessment(summary=summary, warnings=warnings, tables=[table]))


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
            title=f"Simulated {title}{', as fitted' * is_fitted}",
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
