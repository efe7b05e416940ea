"""The public recordings, as the benchmarks and the starter use them."""

from pathlib import Path
from typing import Any

import numpy as np

from analysis.behavior.inputs.recording import Recording, read_recording
from analysis.behavior.inputs.sources import find_sources
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.tracking.tracks import Floats
from analysis.core.inputs import InputFile
from analysis.io.poses.reader import group_recordings, read_poses
from benchmarks.common import data_folder

# The frames that the recordings' authors use. Those of one group may share fish.
ELEPHANT_FISH: dict[str, dict[str, Any]] = {
    "diff1": {},
    "diff3": {"end_frame": 16999},
    "diff4": {"start_frame": 120},
    "same3": {"start_frame": 130},
    "same4": {},
    "same5": {},
}
GROUP_31 = ("same4", "same5")


def folder() -> Path:
    return data_folder() / "behavior"


def quietly(stage: str, share: float) -> None:
    pass


def load(*paths: Path, **values: Any) -> Recording:
    sources = find_sources([InputFile(path, path.name) for path in paths])
    return read_recording(sources, BehaviorParameters(**values), quietly)


def elephant_files(name: str) -> tuple[Path, Path]:
    own = folder() / "elephant_fish"
    return next(own.glob(f"sleap_1_{name}*.h5")), own / "wall_polygon.csv"


def elephant_fish(name: str) -> Recording:
    return load(*elephant_files(name), fps=30, **ELEPHANT_FISH[name])


def guppy_files() -> list[Path]:
    return sorted((folder() / "robofish_guppies").glob("CameraCapture*"))


def dense(paths: list[Path], frames: int, node: int = 0) -> Floats:
    """Another tracker's positions as they are, (frames, animals, xy)."""
    (poses,) = group_recordings([p for path in paths if (p := read_poses(InputFile(path, path.name)))])
    places = np.full((max(frames, poses.frames.max() + 1), len(poses.track_names), 2), np.nan)
    places[poses.frames, poses.tracks] = poses.points[:, node]
    return places[:frames]
