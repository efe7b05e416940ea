"""Tracking from video with no setting at all, against other trackers' results and against trackpy."""

import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import trackpy

from analysis.core.arrays import Floats
from analysis.core.inputs import InputFile
from analysis.io.video.reader import VideoFile
from benchmarks.behavior.data import folder
from benchmarks.common import print_table
from tests.support.behavior import dense, idf1, load


def references() -> dict[str, tuple[Path, Floats, float]]:
    """Each video, its reference tracks and half a body length."""
    zebrafish, guppies, flies = (folder() / "videos" / name for name in ("zebrafish8", "guppies8", "flies2"))
    return {
        "zebrafish8": (zebrafish / "test_B.avi", dense([zebrafish / "trajectories.h5"], 508), 29),
        "guppies8": (guppies / "guppies8.mp4", dense(sorted(guppies.glob("*.npz")), 200) * 2304 / 30, 19),
        "flies2": (flies / "clip.mp4", dense([flies / "clip.2node.slp"], 1500, node=1), 35),
    }


def with_trackpy(path: Path, radius: float, bright: bool) -> Floats:
    """Blobs over a fixed threshold from the median background, linked by trackpy."""
    video, spots = VideoFile(InputFile(path, path.name)), []
    every = (video.stated_frames or 0) // 15
    background = np.median([f for n, f in enumerate(video.frames()) if n % every == 0], axis=0).astype(
        np.uint8
    )
    for number, frame in enumerate(video.frames()):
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
    rows = []
    load(references()["zebrafish8"][0], end_frame=60)  # so that no compiling is timed
    for name, (path, truth, radius) in references().items():
        wall, cpu = time.perf_counter(), time.process_time()
        recording = load(path)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        started = time.process_time()
        theirs = with_trackpy(path, radius, name == "flies2")
        peer = time.process_time() - started
        seconds = len(truth) / (recording.units.stated_rate or np.nan)
        scores = (*idf1(truth, recording.tracks.centres, radius), idf1(truth, theirs, radius)[0])
        rows.append(
            [name, len(recording.tracks.names), *scores, seconds / cpu, seconds / wall, seconds / peer]
        )
    header = ["Video", "Animals counted", "IDF1", "Reference positions matched", "trackpy's IDF1"]
    print_table("Tracking", [*header, "× playback, CPU", "× playback, wall", "trackpy, CPU"], rows)
