"""The table of spots that TrackMate, Fiji's tracker, exports."""

from dataclasses import dataclass
from itertools import islice

import polars as pl

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.tables.layout import MAX_LINES_ABOVE_HEADER, TableColumn
from analysis.io.tables.numbers import parse_numbers
from analysis.io.tables.readings import readings_of
from analysis.io.tables.table import read_table

_KEYS = {"track": "TRACK_ID", "frame": "FRAME", "x": "POSITION_X", "y": "POSITION_Y", "time": "POSITION_T"}
_COLUMNS = [TableColumn(key, str, required=name != "time", blank_ok=True) for name, key in _KEYS.items()]
_HEADING_ROWS = 3  # since version 7: names, short names and units, under the keys
_PIXELS = ("", "pixel", "pixels", "px")
# By ImageJ's spellings; case folding turns the micro sign into this Greek letter.
_MICROMETRES = {"nm": 1e-3, "micron": 1, "microns": 1, "um": 1, "μm": 1, "mm": 1e3, "cm": 1e4, "m": 1e6}
_SECONDS = {"ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "second": 1, "seconds": 1, "min": 60}


@dataclass(frozen=True)
class Spots:
    table: pl.DataFrame  # track (text), frame, x, y and line, for each spot that is in a track
    um_per_unit: float | None  # of x and y; None for pixels
    stated_rate: float | None  # frames a second


def read_trackmate(file: InputFile) -> Spots | None:
    """None for a table that is not TrackMate's."""
    tops = (
        row for reading in readings_of(file) for row in islice(reading.rows(), MAX_LINES_ABOVE_HEADER + 1)
    )
    if not any({"TRACK_ID", "POSITION_X"} <= {cell.strip().upper() for cell in cells} for _, cells in tops):
        return None
    cells = read_table(file, _COLUMNS).rename({key: name for name, key in _KEYS.items()}, strict=False)
    headings = cells.head(_HEADING_ROWS).filter(~pl.col("x").fill_null("").str.contains(r"\d"))
    in_brackets = headings.filter(pl.col("x").str.starts_with("(")).drop("line").to_dicts()
    units = {name: (cell or "").strip("()").casefold() for row in in_brackets for name, cell in row.items()}
    unit = units.get("x", "")
    if unit not in _PIXELS and unit not in _MICROMETRES:
        fix = "Set the image's unit to pixel or micron in Image > Properties, and track it again."
        raise InputError(f"Its positions are in {unit!r:.40}.", fix, file=file.name)

    tracked = cells.slice(headings.height).filter(pl.col("track").str.to_lowercase() != "none")
    kinds = {
        name: int if name == "frame" else float for name in cells.columns if name not in ("track", "line")
    }
    table = parse_numbers(tracked, kinds, comma_locale=False)
    for line, problem in table.drop_nulls("problem").select("line", "problem").head(1).rows():
        raise InputError(f"On line {line}, {problem}", file=file.name)
    table = table.drop_nulls(["frame", "x", "y"])
    if table.is_empty():
        fix = "Export the Spots table of TrackMate's Tracks window, after linking."
        raise InputError("No spot is in a track.", fix, file=file.name, code="empty_file")
    rate = None
    if seconds := _SECONDS.get(units.get("time", "")):
        frames, time = table.select(pl.max(name) - pl.min(name) for name in ("frame", "time")).row(0)
        rate = frames / (time * seconds) if frames and time else None
    return Spots(table.select("track", "frame", "x", "y", "line"), _MICROMETRES.get(unit), rate)
