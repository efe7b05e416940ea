"""Whole videos with no setting but the rate, against other trackers' results and a script with trackpy."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import Floats
from analysis.core.inputs import InputFile
from analysis.io.video.reader import VideoFile
from benchmarks.behavior import trackpy_peer
from benchmarks.behavior.data import TITLES, references
from benchmarks.behavior.figures import beside, figures_of
from benchmarks.publishing import publish, publish_table
from tests.support.behavior import idf1, load, longest_swap

_IDENTITY_HEADER = ("IDF1", "Reference positions matched", "Longest swap, frames")
_OF_ONE_KIND = ("zebrafish8", "guppies8", "flies2")  # several animals that meet
_COMMAND = (sys.executable, "-c", "from webapp.cli import main; main()")


class Job(NamedTuple):
    """From a video to distance and time in a zone. Each tool measures the reference in its own way."""

    tracks: Floats
    distance_error: float  # a fraction
    zone_error: float  # points
    seconds: float  # of the processor, without starting Python
    command_seconds: float  # of the whole command


def _seconds_of(command: Sequence[str | Path]) -> float:
    before = sum(os.times()[2:4])
    subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def _jobs(path: Path, truth: Floats, radius: float, fps: float, bright: bool) -> tuple[Job, Job]:
    """Ours, and the peer's."""
    edge, started = float(np.nanmean(truth[..., 0])), time.process_time()
    recording = load(path, fps=fps)
    found, seconds = figures_of(recording, edge), time.process_time() - started
    reference = beside(recording, truth)
    right = figures_of(reference, edge)
    with tempfile.TemporaryDirectory() as out:
        zone = f"zones=left: -1,-1 {edge},-1 {edge},9999 -1,9999"
        options = ["--out", out, "--threads", "1", "--set", f"fps={fps}", "--set", zone]
        whole = _seconds_of([*_COMMAND, "analyze", "behavior", path, *options])
        errors = found.distance / right.distance - 1, found.zone_share - right.zone_share
        ours = Job(recording.tracks.centres, *errors, seconds, whole)
        settings = {"animals": truth.shape[1], "bright": bright, "radius": radius, "fps": fps, "edge": edge}
        saved = Path(out, "peer.npz")
        whole = _seconds_of([sys.executable, "-P", trackpy_peer.__file__, path, json.dumps(settings), saved])
        with np.load(saved) as peer:
            (speed, share), (right_speed, right_share) = (
                peer["figures"],
                trackpy_peer.measure(reference.tracks.centres, fps, edge),
            )
            return ours, Job(
                peer["tracks"], speed / right_speed - 1, share - right_share, float(peer["seconds"]), whole
            )


def run() -> None:
    videos, jobs = references(), []
    identities, compared, commands = [], [], []
    figures_of(load(videos["zebrafish8"][0], end_frame=60, fps=28), 0)  # so that no compiling is timed
    for name, (path, truth, radius) in videos.items():
        started = time.process_time()
        video = VideoFile(InputFile(path, path.name))
        deque(video.frames(), 0)
        decoding, fps = time.process_time() - started, video.stated_rate or np.nan
        ours, peer = _jobs(path, truth, radius, fps, name == "flies2")
        jobs.append((peer.seconds / ours.seconds, peer.command_seconds / ours.command_seconds))
        for title, tool, job in ((TITLES[name], "Coverslip", ours), ("", "The script", peer)):
            errors = f"{job.distance_error:+z.1%}", f"{job.zone_error:+z.1f}"
            compared.append([title, tool, *errors, f"{job.seconds:.1f}", f"{job.command_seconds:.1f}"])
            if name in _OF_ONE_KIND:
                identities.append([title, tool, *_identity_scores(truth, job.tracks, radius)])
        length, whole = len(truth) / fps, ours.command_seconds
        title = f"{TITLES[name]}, {video.width} × {video.height}, {length:.0f} s"
        commands.append(
            [title, *(f"{own:.1f}" for own in (decoding, whole, whole / decoding, length / whole))]
        )
    header = ["Video", "Tool", "Distance", "Time in a zone, points", "To the figures, s", "Whole command, s"]
    publish_table("behavior/job", header, compared)
    publish_table("behavior/identities", ["Video", "Tool", *_IDENTITY_HEADER], identities)
    publish_table(
        "behavior/command", ["Video", "Decoding, s", "Whole, s", "× decoding", "× playback"], commands
    )
    to_figures, with_report = (f"{own.min():.1f} to {own.max():.1f}x" for own in np.transpose(jobs))
    publish(
        "behavior/speed",
        f"{to_figures} a script with OpenCV and trackpy, from video to distance and time in a zone; "
        f"{with_report} with our report and videos",
    )


def _identity_scores(truth: Floats, found: Floats, radius: float) -> list[object]:
    score, matched = idf1(truth, found, radius)
    return [f"{score:.3f}", f"{matched:.1%}", longest_swap(truth, found, radius)]
