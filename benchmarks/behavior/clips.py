"""Clips of 10 s with no setting, and many arenas in one video."""

import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from analysis.behavior.geometry.vectors import lengths
from analysis.behavior.inputs.sources import Sources
from analysis.behavior.parameters import RecordingParameters
from analysis.behavior.tracking.trial import Trial, read_trial
from analysis.core.arrays import Floats
from analysis.core.errors import InputError
from analysis.core.progress import no_progress
from analysis.io.video.frames import Frame, Video
from analysis.stats.intervals import wilson
from benchmarks.behavior.data import folder, references
from benchmarks.common import print_table
from tests.support.behavior import frames_of, plate, write_video

TUBES: dict[str, Any] = {"arena": "60,148 1215,148 1215,792 60,792", "grid": "10x2"}
# The frames in a clip, and how many clips from the start guided the detector's design.
CLIPS = {
    "mouse": (300, 16),
    "spiders": (600, 3),
    "flies2": (250, 3),
    "zebrafish8": (254, 2),
    "guppies8": (200, 1),
}


class Decoded(Video):
    """So that a video is decoded once for all its clips."""

    name = kind = "clip"

    def __init__(self, frames: list[Frame]) -> None:
        self.held, (self.height, self.width) = frames, frames[0].shape

    def stamped_frames(self) -> Iterator[tuple[float, Frame]]:
        return enumerate(self.held)


def tracked(frames: list[Frame], **values: Any) -> Trial | None:
    """None where it is refused."""
    try:
        return read_trial(
            Sources(None, Decoded(frames), {}, {}, [], [], []), RecordingParameters(**values), no_progress
        )
    except InputError:
        return None


def clips_of(path: Path, length: int) -> Iterator[list[Frame]]:
    frames = frames_of(path)
    while len(clip := list(islice(frames, length))) == length:
        yield clip


def on_animals(truth: Floats, found: Floats, radius: float) -> float:
    """The fraction of the reference's positions that have one of ours within `radius`."""
    is_near = (lengths(truth[:, :, None] - found[:, None]) <= radius).any(2)
    return float(is_near.sum() / np.isfinite(truth[..., 0]).sum())


def run() -> None:
    results: dict[tuple[str, str], list[tuple[str, float]]] = {}
    for name, (path, truth, radius) in references().items():
        length, seen = CLIPS[name]
        for number, clip in enumerate(clips_of(path, length)):
            trial, own = tracked(clip), truth[number * length : (number + 1) * length]
            outcome, hits = "withheld", np.nan
            if trial and not trial.recordings[0].doubt:
                outcome = "right" if len(trial.tracks.names) == own.shape[1] else "wrong"
                hits = on_animals(own, trial.tracks.centres, radius)
            results.setdefault((name, "yes" if number < seen else "no"), []).append((outcome, hits))
    results["all", "no"] = [one for (_, guided), own in results.items() if guided == "no" for one in own]
    header = ["Video", "Guided choices", "Clips", "Right count", "Wrong", "Withheld", "95% interval of right"]
    print_table(
        "Clips of 10 s", [*header, "On the animal"], ([*key, *_tally(own)] for key, own in results.items())
    )


def _tally(clips: list[tuple[str, float]]) -> list[object]:
    counts = [sum(outcome == kind for outcome, _ in clips) for kind in ("right", "wrong", "withheld")]
    hits = [own for _, own in clips if np.isfinite(own)]
    interval = "{:.0%} to {:.0%}".format(*wilson(counts[0], len(clips)))
    return [len(clips), *counts, interval, f"{np.mean(hits):.1%}" if hits else ""]


def run_arenas() -> None:
    rows = [
        [f"20 tubes, clip {number + 1}", *_together_and_alone(clip, None, **TUBES)]
        for number, clip in enumerate(clips_of(folder() / "more/flies_in_tubes.mp4", 200))
    ]
    centres, frames = plate(8, 12, 300)
    with tempfile.TemporaryDirectory() as scratch:
        compressed = list(frames_of(write_video(frames, Path(scratch, "plate.mp4"), 23)))
    rows.append(
        [
            "96 synthetic wells, one empty",
            *_together_and_alone(compressed, centres, grid="8x12", grid_shape="circle"),
        ]
    )
    header = [
        "Video",
        "Arenas with one animal",
        "Coverage",
        "On the animal",
        "Found alone",
        "Same as alone",
        "CPU, s",
    ]
    print_table("Many arenas", header, rows)


def _together_and_alone(frames: list[Frame], truth: Floats | None, **values: Any) -> list[object]:
    started = time.process_time()
    trial = tracked(frames, **values)
    seconds, same = time.process_time() - started, []
    assert trial
    for own in trial.recordings:
        (left, top), (right, bottom) = (
            own.arena.corners.min(0).astype(int),
            own.arena.corners.max(0).astype(int) + 1,
        )
        outline = " ".join(f"{x:.2f},{y:.2f}" for x, y in own.arena.corners - (left, top))
        if alone := tracked([frame[top:bottom, left:right] for frame in frames], arena=outline):
            same.append(
                on_animals(alone.tracks.centres + np.array([left, top]), own.tracks.centres, trial.size / 2)
            )
    hits = "" if truth is None else f"{on_animals(truth, trial.tracks.centres, trial.size / 2):.1%}"
    single = sum(len(own.tracks.names) == 1 and not own.doubt for own in trial.recordings)
    coverage = (trial.tracks.present & ~trial.tracks.filled).mean()
    return [single, f"{coverage:.1%}", hits, len(same), f"{np.mean(same):.1%}", seconds]
