"""Tracks that a user brings as a table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import QualityWarning
from analysis.io.tables.table import TableColumn, read_table
from analysis.io.tables.trackmate import read_trackmate
from analysis.motility.tracking.drift import measure_drift
from analysis.motility.tracking.tracks import Recording, Track

MAX_TRACKS = 100_000
MAX_SOURCES = 2000
_MAX_VALUE = 1e9
_DRIFT_TOLERANCE_PX = 0.8

FRAME = TableColumn("frame", int, ("frame_number", "frame_index", "frame_no", "slice"))
X = TableColumn("x", float, ("position_x", "x_px", "column", "col"), blank_ok=True)
Y = TableColumn("y", float, ("position_y", "y_px", "row"), blank_ok=True)
TRACK = TableColumn("track", str, ("track_id", "sperm", "sperm_id", "particle", "cell", "cell_id", "id"))
_COLUMNS = (
    TRACK,
    FRAME,
    X,
    Y,
    TableColumn("source", str, ("video", "field"), required=False),
    TableColumn("filled", str, required=False),
    TableColumn("label", str, required=False),
)


@dataclass(frozen=True)
class TrackTable:
    rows: pl.DataFrame  # those with a position, in pixels, with a `source` for each
    states_lengths: bool
    stated_rate: float | None


def read_tracks(file: InputFile, um_per_px: float | None = None) -> TrackTable:
    """`um_per_px` turns positions that the file gives as lengths into pixels; without it a pixel is 1 µm."""
    spots = read_trackmate(file)
    table = spots.table if spots else read_table(file, _COLUMNS).drop_nulls(["x", "y"])
    if spots and spots.um_per_unit:
        table = table.with_columns(pl.col("x", "y") * spots.um_per_unit / (um_per_px or 1))
    if "filled" in table.columns:  # our own guesses, from tracks.csv
        table = table.filter(~pl.col("filled").str.to_lowercase().is_in(["true", "1"]).fill_null(False))
    if table.is_empty():
        raise InputError("No row has both x and y.", "Fill them in.", file=file.name, code="empty_file")
    wild = table.filter(
        pl.any_horizontal(pl.col("frame", "x", "y").abs() > _MAX_VALUE) | (pl.col("frame") < 0)
    )
    if wild.height:
        raise InputError(
            f"Line {wild['line'][0]} has a negative frame, or a value over {_MAX_VALUE:,.0f}.",
            "Give frame numbers and pixels.",
            file=file.name,
        )
    source = pl.col("source").fill_null(file.name) if "source" in table.columns else pl.lit(file.name)
    table = table.with_columns(source.alias("source"))
    if table.select("source", "track").n_unique() > MAX_TRACKS or table["source"].n_unique() > MAX_SOURCES:
        raise InputError(
            f"It has over {MAX_TRACKS:,} tracks or {MAX_SOURCES:,} sources.",
            "Split it.",
            file=file.name,
            code="too_large",
        )
    return TrackTable(table, bool(spots and spots.um_per_unit), spots.stated_rate if spots else None)


def table_recordings(table: pl.DataFrame, name: str, kind: Literal["field", "cell"]) -> list[Recording]:
    return [_recording(rows, name, kind) for rows in table.partition_by("source")]


def _recording(rows: pl.DataFrame, name: str, kind: Literal["field", "cell"]) -> Recording:
    source = rows["source"][0]
    rows = rows.unique(["track", "frame", "x", "y"], maintain_order=True, keep="first")
    twice = rows.select("track", "frame").is_duplicated()
    warnings = []
    if twice.any():
        first = rows.filter(twice).row(0, named=True)
        cause = (
            f"{twice.sum()} rows put a track in two places in one frame "
            f"(first: track {first['track'][:40]}, frame {first['frame']}, line {first['line']})."
        )
        if twice.sum() > 0.1 * rows.height:
            raise InputError(cause, "If it holds several videos, name each in a source column.", file=name)
        message = f"{cause} They were left out; correct the table to use them."
        warnings.append(QualityWarning(code="duplicate_rows", message=message, source=source))
        rows = rows.filter(~twice)
    tracks = []
    for own in rows.partition_by("track"):
        frames = own["frame"].to_numpy().astype(np.int64)
        order = np.argsort(frames)
        points = np.column_stack([own["x"].to_numpy(), own["y"].to_numpy()])
        label = own["label"].drop_nulls().first() if "label" in own.columns else None
        tracks.append(
            Track(own["track"][0], frames[order], points[order], label=str(label).lower() if label else None)
        )
    drift = measure_drift(tracks, _DRIFT_TOLERANCE_PX) if kind == "field" else None
    count = int(np.ptp(rows["frame"].to_numpy())) + 1
    return Recording(source, kind, tracks, count, drift=drift, warnings=warnings)
