"""The files to download. Those with a row for every frame are written a stretch at a time."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from analysis.behavior.features.locomotion import PARTS, n_loc
from analysis.behavior.geometry.ray_casts import (
    AGENT_RAYS,
    WALL_RAYS,
    agent_rays,
    n_view,
    neighbours,
    wall_rays,
)
from analysis.behavior.inputs.units import Units
from analysis.behavior.report.columns import TERMS
from analysis.behavior.tracking.recording import Recording
from analysis.behavior.tracking.tracks import Tracks
from analysis.behavior.tracking.trial import Trial
from analysis.core.arrays import Array, Flags, Floats
from analysis.core.result import Download
from analysis.io.poses.sleap import write_analysis
from analysis.io.tables.table import write_table

POSE_FILE = "poses.analysis.h5"
_VALUES_AT_ONCE = 2_000_000
TITLES = {
    "tracks": "Each animal's position and heading in each frame",
    "poses": "Each animal's body points in each frame",
    "locomotion": "Each step's linear, angular and orientational movement",
    "nloc": "nLoc: each step with the pose that it ends in",
    "nview": "nView: each animal's view of its nearest neighbours",
    "rays": "Agent rays and wall rays",
    "simulated": "Simulated positions and headings",
    "animals": "Measures of each animal",
    "animals_binned": "Measures of each animal in time bins",
    "group_binned": "Measures of the group in time bins",
    "zones": "Each animal's use of each zone",
    "zones_binned": "Use of the zones in time bins",
    "animals_periods": "Measures of each animal in each period",
    "group_periods": "Measures of the group in each period",
    "zones_periods": "Use of the zones in each period",
    "pairs": "Distance, follow and TLVC of each pair",
    "bouts": "Bouts",
    "crossings": "Crossings",
    "codebook": "What each column means",
}

Columns = Mapping[str, Array]
Parts = Iterator[pl.DataFrame]


def write_exports(
    out: Path, trial: Trial, tables: Mapping[str, pl.DataFrame], viewed: int, simulated: Sequence[Tracks]
) -> list[Download]:
    """`viewed` is the number of neighbours in nView."""
    viewed = min(viewed, max(len(recording.tracks.names) for recording in trial.recordings) - 1)
    by_frame: dict[str, tuple[Callable[[Recording], Parts], int]] = {
        "tracks": (_positions, 6),
        "locomotion": (partial(_steps, with_pose=False), 6),
        "poses": (_poses, 2),
        "nloc": (partial(_steps, with_pose=True), 3),
        "nview": (partial(_views, viewed=viewed), 3),
        "rays": (_rays, 5),
    }  # with the decimals that each keeps
    if not trial.tracks.skeleton.limbs:
        del by_frame["poses"], by_frame["nloc"]
    if not viewed:
        del by_frame["nview"]
    downloads = [_write_csv(out, "simulated", _runs(simulated))] if simulated else []
    downloads += [_write_csv(out, name, _of_arenas(trial, parts), n) for name, (parts, n) in by_frame.items()]
    downloads += [_write_csv(out, name, [table]) for name, table in tables.items()]
    return [*downloads, _write_csv(out, "codebook", [_codebook(trial.units)]), _write_poses(out, trial)]


def _write_csv(out: Path, name: str, parts: Iterable[pl.DataFrame], digits: int = 6) -> Download:
    with (out / f"{name}.csv").open("wb") as file:
        for number, part in enumerate(parts):
            text = io.BytesIO()
            write_table(part.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None).round(digits)), text)
            file.write(text.getvalue().partition(b"\n")[2] if number else text.getvalue())
    return Download(path=f"{name}.csv", title=f"{TITLES[name]} (CSV)")


def _write_poses(out: Path, trial: Trial) -> Download:
    tracks, skeleton = trial.tracks, trial.tracks.skeleton
    write_analysis(
        out / POSE_FILE,
        tracks.points,
        tracks.seen,
        tracks.first_frame,
        tracks.names,
        skeleton.nodes,
        skeleton.edges,
        trial.video.name if trial.video else "",
    )
    return Download(path=POSE_FILE, title="Poses for SLEAP and movement (HDF5)")


def _codebook(units: Units) -> pl.DataFrame:
    terms = [(name, term.unit_in(units), term.identity, term.meaning) for name, term in TERMS.items()]
    return pl.DataFrame(terms, ["column", "unit", "needs_identity", "meaning"], orient="row")


def _of_arenas(trial: Trial, parts_of: Callable[[Recording], Parts]) -> Parts:
    for recording in trial.recordings:
        for part in parts_of(recording):
            yield part.with_columns(arena=pl.lit(recording.arena.name)) if trial.has_several_arenas else part


def _positions(recording: Recording) -> Parts:
    tracks, filled = recording.tracks, recording.tracks.filled
    return _rows(tracks, tracks.present, 5, lambda at: _places(tracks, at) | {"filled": filled[at]})


def _runs(runs: Sequence[Tracks]) -> Parts:
    for number, run in enumerate(runs):
        for part in _rows(run, run.present, 5, partial(_places, run)):
            yield part.select(pl.lit(number).alias("run"), pl.all())


def _poses(recording: Recording) -> Parts:
    tracks = recording.tracks
    axes = [f"{node}_{axis}" for node in _node_names(tracks) for axis in "xy"]
    return _rows(tracks, tracks.present, len(axes), lambda at: _named(axes, tracks.points[at]))


def _steps(recording: Recording, with_pose: bool) -> Parts:
    tracks, present = recording.tracks, recording.tracks.present
    limbs = tracks.skeleton.limbs if with_pose else []
    names = [*PARTS, *_polar(_node_names(tracks)[limb] for limb in limbs)]
    moved = np.pad(present[1:] & present[:-1] & ~tracks.jumps[:-1], ((0, 1), (0, 0)))

    def columns(at: slice) -> Columns:
        at = slice(at.start, at.stop + 1)
        values = n_loc(tracks.points[at][:, :, limbs], tracks.centres[at], tracks.headings[at])
        return _named(names, np.pad(values, ((0, 1), (0, 0), (0, 0))))

    return _rows(tracks, moved, len(names), columns)


def _views(recording: Recording, viewed: int) -> Parts:
    tracks = recording.tracks
    names = _polar(f"near{n + 1}_{node}" for n in range(viewed) for node in _node_names(tracks))

    def columns(at: slice) -> Columns:
        others = neighbours(tracks.centres[at], viewed)[0]
        return _named(names, n_view(tracks.points[at], tracks.centres[at], tracks.headings[at], others))

    return _rows(tracks, tracks.present, len(names), columns)


def _rays(recording: Recording) -> Parts:
    tracks, arena = recording.tracks, recording.arena
    names = [*(f"agent_{n}" for n in range(AGENT_RAYS)), *(f"wall_{n}" for n in range(WALL_RAYS))]

    def columns(at: slice) -> Columns:
        agents = agent_rays(tracks.centres[at], tracks.headings[at], arena.chord)
        walls = wall_rays(tracks.centres[at], tracks.headings[at], arena.corners, arena.chord)
        return _named(names, np.concatenate([agents, walls if arena.is_known else walls * np.nan], -1))

    return _rows(tracks, tracks.present, len(names), columns)


def _node_names(tracks: Tracks) -> list[str]:
    """A column's name must not start a formula in a spreadsheet."""
    return [re.sub(r"^[=+\-@]", "_", node) for node in tracks.skeleton.nodes]


def _places(tracks: Tracks, at: slice) -> dict[str, Floats]:
    return {"x": tracks.centres[at, :, 0], "y": tracks.centres[at, :, 1], "heading": tracks.headings[at]}


def _rows(tracks: Tracks, kept: Flags, width: int, columns: Callable[[slice], Columns]) -> Parts:
    """`columns` gives some `width` arrays of (frames, animals) for a stretch of frames."""
    names, stride = pl.Series(tracks.names), max(_VALUES_AT_ONCE // (width * len(tracks.names)), 1)
    for start in range(0, len(kept), stride):
        at = slice(start, start + stride)
        frames, animals = np.nonzero(kept[at])
        own = {name: values[frames, animals] for name, values in columns(at).items()}
        yield pl.DataFrame(
            {"animal": names.gather(animals), "frame": frames + start + tracks.first_frame, **own}
        )


def _polar(nodes: Iterable[str]) -> list[str]:
    return [f"{node}_{part}" for node in nodes for part in ("distance", "angle")]


def _named(names: Sequence[str], values: Array) -> Columns:
    return dict(zip(names, np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0), strict=True))
