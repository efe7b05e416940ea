"""What behavior's tests and benchmarks share."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from analysis.behavior.inputs.recording import Recording
from analysis.behavior.inputs.sources import find_sources
from analysis.behavior.inputs.trial import Trial, read_trial
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.tracking.tracks import lengths
from analysis.core.arrays import Floats
from analysis.core.inputs import InputFile
from analysis.core.progress import no_progress
from analysis.io.poses.reader import group_recordings, read_poses


def load_trial(*paths: Path, **values: Any) -> Trial:
    sources = find_sources([InputFile(path, path.name) for path in paths])
    return read_trial(sources, BehaviorParameters.parse(values), no_progress)


def load(*paths: Path, **values: Any) -> Recording:
    (recording,) = load_trial(*paths, **values).recordings
    return recording


def dense(paths: list[Path], frames: int, node: int = 0) -> Floats:
    """Another tracker's positions as they are, (frames, animals, xy)."""
    (poses,) = group_recordings([p for path in paths if (p := read_poses(InputFile(path, path.name)))])
    places = np.full((max(frames, poses.frames.max() + 1), len(poses.track_names), 2), np.nan)
    places[poses.frames, poses.tracks] = poses.points[:, node]
    return places[:frames]


def idf1(truth: Floats, found: Floats, radius: float) -> tuple[float, float]:
    """IDF1 (Ristani et al. 2016), and the share of the reference's positions that have the right identity."""
    together = (lengths(truth[:, :, None] - found[:, None]) <= radius).sum(0)
    right = together[linear_sum_assignment(together, maximize=True)].sum()
    true, given = (np.isfinite(places[..., 0]).sum() for places in (truth, found))
    return float(2 * right / (true + given)), float(right / true)
