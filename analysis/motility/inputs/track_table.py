"""Tracks that a user brings as a table."""

from dataclasses import dataclass

import polars as pl

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.table import SUMMARY_ROW, read_table
from analysis.io.tables.trackmate import read_trackmate

MAX_TRACKS = 100_000
MAX_SOURCES = 2000
_MAX_VALUE = 1e9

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
    names = pl.col([name for name in ("source", "track") if name in table.columns])
    table = table.with_columns(names.str.replace_all(r"\s", " "))
    table = table.filter(~pl.any_horizontal(names.str.contains(SUMMARY_ROW)).fill_null(False))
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
