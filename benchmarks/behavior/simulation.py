"""Simulated against real groups of both species, each by a model fitted to its recording."""

import sys

import numpy as np

from analysis.behavior.inputs.recording import Recording
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.simulation.comparison import distributions_of, run_groups
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.tracking.tracks import Tracks, median_of
from analysis.behavior.training.episodes import Episode
from analysis.behavior.training.movement import fit_movement
from analysis.core.progress import no_progress
from benchmarks.behavior.data import elephant_fish, guppy_files
from benchmarks.common import print_table
from tests.support.behavior import load

MEASURES = ("iid", "speed", "wall_distance")
HEADER = ["Recording", "Distance between fish", "Speed", "Wall distance", "Steps into a wall"]


def row_of(name: str, recording: Recording, runs: list[Tracks], blocked: float) -> list[str]:
    real, simulated = (
        distributions_of(recording.tracks, recording),
        [distributions_of(run, recording) for run in runs],
    )
    medians = [
        (median_of(np.concatenate([own.values[m] for own in simulated])), median_of(real.values[m]))
        for m in MEASURES
    ]
    return [name, *(f"{ours / true:.2f} × {true:.3g}" for ours, true in medians), f"{blocked:.3%}"]


def run() -> None:
    """One recording of each group of fish, and of each video of guppies."""
    recordings = {name: elephant_fish(name) for name in ("diff1", "diff4", "same5")}
    recordings |= {path.stem[-19:]: load(path) for path in guppy_files() if path.stem.endswith("sub_0")}
    parameters, rows = BehaviorParameters(), []
    for name, recording in recordings.items():
        fit = fit_movement(RecordingKind.of(recording), [Episode.of(recording)], parameters, no_progress)
        runs = run_groups(fit.model, fit.episodes[0], recording, parameters.runs, 0, no_progress)
        rows.append(row_of(name, recording, *runs))
        print(*rows[-1], sep="; ", file=sys.stderr)
    print_table("Simulated medians, as multiples of the real ones", HEADER, rows)
