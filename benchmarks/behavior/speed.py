"""Agreement with the published tables, speed beside NumPy and movement, and an hour of eight fish."""

import copy
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from analysis.behavior.features.kinematics import Kinematics, group_measures
from analysis.behavior.features.locomotion import locomotion
from analysis.behavior.geometry.ray_casts import AGENT_FIELD, agent_rays, wall_rays
from analysis.behavior.geometry.vectors import directions, lengths, unit_vectors, wrapped
from analysis.behavior.parameters import RecordingParameters
from analysis.behavior.synthetic.shoal import film, shoal
from analysis.behavior.tracking.assembly import assemble
from analysis.behavior.tracking.cleaning import clean
from analysis.behavior.tracking.tracks import Tracks
from analysis.core.arrays import Floats
from analysis.core.inputs import InputFile
from analysis.io.poses.reader import read_poses
from analysis.io.video.browser import write_h264
from benchmarks.behavior.data import elephant_files, elephant_fish, folder
from benchmarks.common import print_table
from benchmarks.publishing import publish_table
from tests.support.behavior import load

PEER = "COVERSLIP_MOVEMENT_PYTHON"
_ANALYZE = """
import resource, sys, time
from dataclasses import replace
from pathlib import Path
from analysis.behavior.declaration import ANALYSIS
from analysis.run.pipeline import analyze
analyze(ANALYSIS, [Path(sys.argv[1])], Path(sys.argv[2]), {"fps": 30, "animals": 8, "overlay_s": 10})
print(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def cpu_time(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def numpy_rays(centres: Floats, headings: Floats, corners: Floats, reach: float) -> tuple[Floats, Floats]:
    """Vectorised over frames, animals and rays, a wall at a time."""
    rays = unit_vectors(headings[..., None] + np.linspace(-np.pi / 2, np.pi / 2, 15))
    dx, dy, nearest = rays[..., 0].copy(), rays[..., 1].copy(), np.full(rays.shape[:-1], reach)
    with np.errstate(divide="ignore", invalid="ignore"):
        for start, (ex, ey) in zip(corners, np.roll(corners, -1, 0) - corners, strict=True):
            ax, ay = np.moveaxis(start - centres, -1, 0)[..., None]
            across = dx * ey - dy * ex
            along, share = (ax * ey - ay * ex) / across, (ax * dy - ay * dx) / across
            np.minimum(nearest, along, out=nearest, where=(along >= 0) & (share >= 0) & (share <= 1))
    offsets = centres[:, None] - centres[:, :, None]
    sectors = np.floor((wrapped(directions(offsets) - headings[..., None]) / AGENT_FIELD + 0.5) * 21)
    seen = (sectors >= 0) & (sectors < 21) & ~np.eye(centres.shape[1], dtype=bool)
    agents = np.zeros((*headings.shape, 21))
    np.maximum.at(
        agents, (*np.nonzero(seen)[:2], sectors[seen].astype(int)), 1 - lengths(offsets[seen]) / reach
    )
    return agents, 1 - nearest / reach


def _agreement() -> None:
    reference, arena = folder() / "elephant_fish/reference", elephant_fish("diff1").arena
    tracks = load(reference / "diff1_cleaned_first1001.csv").tracks
    theirs = (
        pl.read_csv(reference / "diff1_locomotion_first1000.csv", separator=";").to_numpy().reshape(-1, 3, 3)
    )
    rays = pl.read_csv(reference / "diff1_rays.csv", infer_schema_length=None).to_numpy().reshape(-1, 3, 42)
    centres, headings = rays[..., 4:6], directions(rays[..., 2:4] - rays[..., 4:6])
    differences = {
        "Locomotion": wrapped(locomotion(tracks.centres, tracks.headings) - theirs),
        "Agent rays": agent_rays(centres, headings, arena.chord) - rays[..., 6:27],
        "Wall rays": wall_rays(centres, headings, arena.corners, arena.chord) - rays[..., 27:],
    }
    publish_table(
        "behavior/agreement",
        ["Against the published tables", "Largest difference"],
        [(n, float(np.abs(d).max())) for n, d in differences.items()],
    )


def _filling(raw: Tracks) -> None:
    from scipy.interpolate import Akima1DInterpolator

    rows = []
    for gap in (5, 15, 30):
        tracks, hidden = (
            copy.deepcopy(raw),
            (np.arange(len(raw.ticks)) % 100 >= 50) & (np.arange(len(raw.ticks)) % 100 < 50 + gap),
        )
        tracks.points[hidden] = np.nan
        known, akima = tracks.present, np.empty_like(raw.centres)
        for animal, own in enumerate(known.T):
            akima[:, animal] = Akima1DInterpolator(raw.ticks[own], raw.centres[own, animal])(raw.ticks)
        clean(tracks, np.full(len(tracks.names), 80.0), 40)
        rows.append(
            [gap, *(float(np.nanmean(lengths(f - raw.centres)[hidden])) for f in (tracks.centres, akima))]
        )
    publish_table("behavior/filling", ["Hidden frames", "Mean error, px", "Akima's"], rows)


def run() -> None:
    _agreement()
    recording, path = elephant_fish("diff1"), elephant_files("diff1")[0]
    poses = read_poses(InputFile(path, path.name))
    assert poses
    raw = assemble(poses, RecordingParameters(), [])[0].tracks
    _filling(raw)
    centres, headings, arena = recording.tracks.centres, recording.tracks.headings, recording.arena

    def rays() -> tuple[object, object]:
        return agent_rays(centres, headings, arena.chord), wall_rays(
            centres, headings, arena.corners, arena.chord
        )

    def measure(tracks: Tracks) -> None:
        clean(tracks, recording.sizes, 30)
        Kinematics.of(replace(recording, tracks=tracks), 0.2, 0.05)
        group_measures(tracks)

    copies = [copy.deepcopy(raw) for _ in range(3)]
    times = {
        "Rays; NumPy": (
            cpu_time(rays),
            cpu_time(lambda: numpy_rays(centres, headings, arena.corners, arena.chord)),
        )
    }
    if python := os.environ.get(PEER):
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, raw.points)
            peer = subprocess.check_output([python, Path(__file__).with_name("movement_peer.py"), file.name])
        times["Cleaning and kinematics; movement"] = (
            cpu_time(lambda: measure(copies.pop())),
            float(peer.split()[-1]),
        )
    else:
        print(f"\nTo compare with movement, set {PEER} to a Python that has movement 0.15.")
    rows = [
        [name, round(len(centres) / ours, -3), round(len(centres) / peer, -3), peer / ours]
        for name, (ours, peer) in times.items()
    ]
    publish_table("behavior/measuring", ["Work; peer", "Frames a second", "The peer's", "Ratio"], rows)


def run_hour() -> None:
    """Synthetic fish. The video is small, since its length is what is tested."""
    side, rows = 256, []
    centres, headings = shoal(8, 30 * 3600, 2 * side, pull=0.01)
    with tempfile.TemporaryDirectory() as scratch:
        for minutes in (6, 60):
            frames = 30 * 60 * minutes
            table, video = Path(scratch, f"{minutes}.csv"), Path(scratch, f"{minutes}.mp4")
            x, y = centres[:frames].reshape(-1, 2).round(2).T
            pl.DataFrame(
                {
                    "animal": np.tile(np.arange(8), frames),
                    "frame": np.arange(frames).repeat(8),
                    "x": x,
                    "y": y,
                }
            ).write_csv(table)
            pictures = film(
                centres[:frames] / 2, headings[:frames], side, np.linspace(0.45, 0.65, 8).tolist()
            )
            write_h264(pictures, video, (side, side), 30)
            for path in (table, video):
                seconds, memory = subprocess.check_output(
                    [sys.executable, "-c", _ANALYZE, path, Path(scratch, "out")]
                ).split()
                rows.append([path.suffix, minutes, round(float(seconds)), round(float(memory))])
    print_table(
        "The whole analysis of eight synthetic fish", ["Input", "Minutes", "CPU, s", "Peak memory, MB"], rows
    )
