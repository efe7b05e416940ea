"""The files to download."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from analysis.core.arrays import Floats, Integers
from analysis.core.result import Download
from analysis.io.tables.table import write_table
from analysis.motility.report.columns import CSV_COLUMNS
from analysis.motility.tracking.tracks import Recording, Track


def write_tables(out: Path, recordings: Sequence[Recording], findings: pl.DataFrame) -> list[Download]:
    cells = findings.rename({"label": "grade"}).select(_names("cells.csv"))
    write_table(cells.with_columns(pl.col(pl.Float64).round(4)), out / "cells.csv")
    schema = {
        "source": pl.Categorical,
        "track": pl.Categorical,
        "frame": pl.Int64,
        "x": pl.Float64,
        "y": pl.Float64,
    }
    parts = [pl.DataFrame(schema={**schema, "filled": pl.Boolean})]
    for recording in filter(lambda recording: recording.tracks, recordings):
        tracks = recording.tracks
        frames, points = zip(*(_as_reported(recording, track) for track in tracks), strict=True)
        owners = np.repeat(np.arange(len(tracks), dtype=np.uint32), [len(own) for own in frames])
        x, y = np.concatenate(points).round(3).T
        filled = [~np.isin(own, track.frames) for own, track in zip(frames, tracks, strict=True)]
        names = pl.Series([track.name for track in tracks], dtype=pl.Categorical).gather(owners)
        part = pl.DataFrame(
            {
                "track": names,
                "frame": np.concatenate(frames),
                "x": x,
                "y": y,
                "filled": np.concatenate(filled),
            }
        )
        parts.append(part.select(pl.lit(recording.source, pl.Categorical).alias("source"), pl.all()))
    write_table(pl.concat(parts).select(_names("tracks.csv")), out / "tracks.csv")
    return [
        Download(path="cells.csv", title="Kinematics, grade and pattern of each cell (CSV)"),
        Download(path="tracks.csv", title="Position of each cell in each frame (CSV)"),
    ]


def _names(file: str) -> list[str]:
    return [column.name for column in CSV_COLUMNS[file]]


def _as_reported(recording: Recording, track: Track) -> tuple[Integers, Floats]:
    return track.filled() if recording.video else (track.frames, track.points)
