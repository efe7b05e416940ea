"""The public recordings, as the benchmarks and the starter use them."""

from pathlib import Path
from typing import Any

from analysis.behavior.inputs.recording import Recording
from benchmarks.common import data_folder
from tests.support.behavior import load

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


def elephant_files(name: str) -> tuple[Path, Path]:
    own = folder() / "elephant_fish"
    return next(own.glob(f"sleap_1_{name}*.h5")), own / "wall_polygon.csv"


def elephant_fish(name: str) -> Recording:
    return load(*elephant_files(name), fps=30, **ELEPHANT_FISH[name])


def guppy_files() -> list[Path]:
    return sorted((folder() / "robofish_guppies").glob("CameraCapture*"))
