"""Tracking from video with no setting at all, against other trackers' results and against trackpy."""

import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import trackpy

from analysis.core.arrays import Floats
from analysis.core.inputs import InputFile
from analysis.io.video.reader import VideoFile
from benchmarks.behavior.data import references
from benchmarks.common import print_table
from tests.support.behavior import frames_of, idf1, load

_COMMAND = (sys.executable, "-c", "from webapp.cli import main; main()")


def with_trackpy(path: Path, radius: float, bright: bool) -> Floats:
    """Blobs over a fixed threshold from the median background, linked by trackpy. It decodes once."""
    frames, spots = list(frames_of(path)), []
    background = np.median(frames[:: len(frames) // 15], axis=0).astype(np.uint8)
    for number, frame in enumerate(frames):
        difference = cv2.subtract(frame, 0 * background + 70) if bright else cv2.subtract(background, frame)
        _, _, stats, centres = cv2.connectedComponentsWithStats((difference > 30).astype(np.uint8))
        spots += [(number, x, y) for x, y in centres[1:][stats[1:, cv2.CC_STAT_AREA] > radius**2 / 5]]
    trackpy.quiet()
    linked = trackpy.link(
        pd.DataFrame(spots, columns=["frame", "x", "y"]), search_range=1.5 * radius, memory=30
    )
    places = np.full((number + 1, linked["particle"].max() + 1, 2), np.nan)
    places[linked["frame"], linked["particle"]] = linked[["x", "y"]]
    return places


def run() -> None:
    rows, videos = [], references()
    load(videos["zebrafish8"][0], end_frame=60)  # so that no compiling is timed
    for name in ("zebrafish8", "guppies8", "flies2"):
        path, truth, radius = videos[name]
        started = time.process_time()
        recording = load(path)
        ours = time.process_time() - started
        theirs = with_trackpy(path, radius, name == "flies2")
        peer = time.process_time() - started - ours
        seconds = len(truth) / (recording.units.stated_rate or np.nan)
        scores = (*idf1(truth, recording.tracks.centres, radius), idf1(truth, theirs, radius)[0])
        rows.append([name, len(recording.tracks.names), *scores, seconds / ours, seconds / peer])
    header = ["Video", "Animals counted", "IDF1", "Reference positions matched", "trackpy's IDF1"]
    print_table("Tracking", [*header, "× playback", "trackpy"], rows)


def run_command() -> None:
    """The whole command with its defaults, against decoding alone."""
    rows = []
    for name, (path, truth, _) in references().items():
        started = time.process_time()
        video = VideoFile(InputFile(path, path.name))
        deque(video.frames(), 0)
        decoding, before = time.process_time() - started, sum(os.times()[2:4])
        with tempfile.TemporaryDirectory() as out:
            options = ["--out", out, "--threads", "1", "--set", f"fps={video.stated_rate}"]
            subprocess.run(
                [*_COMMAND, "analyze", "behavior", path, *options], check=True, capture_output=True
            )
        whole = sum(os.times()[2:4]) - before
        rows.append(
            [name, decoding, whole, whole / decoding, len(truth) / (video.stated_rate or np.nan) / whole]
        )
    print_table("The whole command", ["Video", "Decoding, s", "CPU, s", "× decoding", "× playback"], rows)
