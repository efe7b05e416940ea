"""The CSV files of a result. Those with a row for every frame are written a stretch at a time."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.behavior.features.locomotion import PARTS, n_loc
from analysis.behavior.features.ray_casts import agent_rays, n_view, neighbours, wall_rays
from analysis.behavior.inputs.recording import Recording
from analysis.behavior.report.columns import TERMS
from analysis.behavior.tracking.tracks import Tracks
from analysis.core.arrays import Flags, Floats
from analysis.core.result import Download
from analysis.io.tables.table import write_table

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
    "pairs": "Distance, follow and TLVC of each pair",
    "bouts": "Bouts",
    "crossings": "Crossings",
    "codebook": "What each column means",
}

Columns = Mapping[str, NDArray[Any]]


class Exports:
    def __init__(self, out: Path, recording: Recording) -> None:
        self.out, self.recording = out, recording
        self.downloads: list[Download] = []

    def write(self, name: str, parts: Iterable[pl.DataFrame], digits: int = 6) -> None:
        with (self.out / f"{name}.csv").open("wb") as file:
            for number, part in enumerate(parts):
                text = io.BytesIO()
                write_table(
                    part.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None).round(digits)), text
                )
                file.write(text.getvalue().partition(b"\n")[2] if number else text.getvalue())
        self.downloads.append(Download(path=f"{name}.csv", title=f"{TITLES[name]} (CSV)"))

    def write_frames(self, viewed: int) -> None:
        tracks, arena = self.recording.tracks, self.recording.arena
        points, centres, headings, present = tracks.points, tracks.centres, tracks.headings, tracks.present
        # A heading must not start a formula in a spreadsheet.
        nodes, limbs = (
            [re.sub(r"^[=+\-@]", "_", node) for node in tracks.skeleton.nodes],
            tracks.skeleton.limbs,
        )
        moved = np.pad(present[1:] & present[:-1] & ~tracks.jumps[:-1], ((0, 1), (0, 0)))
        viewed = min(viewed, len(tracks.names) - 1)

        def steps(shown: Sequence[int]) -> Callable[[slice], Columns]:
            def columns(at: slice) -> Columns:
                at = slice(at.start, at.stop + 1)
                values = n_loc(points[at][:, :, shown], centres[at], headings[at])
                return _named(
                    [*PARTS, *_polar(nodes[n] for n in shown)], np.pad(values, ((0, 1), (0, 0), (0, 0)))
                )

            return columns

        def view(at: slice) -> Columns:
            values = n_view(points[at], centres[at], headings[at], neighbours(centres[at], viewed)[0])
            return _named(_polar(f"near{n + 1}_{node}" for n in range(viewed) for node in nodes), values)

        def rays(at: slice) -> Columns:
            agents = agent_rays(centres[at], headings[at], arena.chord)
            walls = wall_rays(centres[at], headings[at], arena.corners, arena.chord)
            return {
                f"{kind}_{n}": r
                for kind, own in (("agent", agents), ("wall", walls))
                for n, r in enumerate(own.T.swapaxes(1, 2))
            }

        filled = tracks.filled
        self.write("tracks", rows(tracks, present, 5, lambda at: places(tracks, at) | {"filled": filled[at]}))
        self.write("locomotion", rows(tracks, moved, 5, steps([])))
        if limbs:
            axes = [f"{node}_{axis}" for node in nodes for axis in "xy"]
            self.write("poses", rows(tracks, present, len(axes), lambda at: _named(axes, points[at])), 2)
            self.write("nloc", rows(tracks, moved, len(axes), steps(limbs)), 3)
        if viewed:
            self.write("nview", rows(tracks, present, 2 * viewed * len(nodes), view), 3)
        self.write("rays", rows(tracks, present, 36, rays), 5)

    def write_codebook(self) -> None:
        units = self.recording.units
        terms = [(name, term.unit_in(units), term.identity, term.meaning) for name, term in TERMS.items()]
        self.write(
            "codebook", [pl.DataFrame(terms, ["column", "unit", "needs_identity", "meaning"], orient="row")]
        )


def places(tracks: Tracks, at: slice) -> dict[str, Floats]:
    return {"x": tracks.centres[at, :, 0], "y": tracks.centres[at, :, 1], "heading": tracks.headings[at]}


def rows(
    tracks: Tracks, kept: Flags, width: int, columns: Callable[[slice], Columns]
) -> Iterator[pl.DataFrame]:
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


def _named(names: Sequence[str], values: Floats) -> Columns:
    return dict(zip(names, np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0), strict=True))
