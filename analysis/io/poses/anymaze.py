"""ANY-maze's test data: positions in pixels, at the uneven times at which it found them."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from analysis.core.arrays import Floats
from analysis.core.errors import InputError
from analysis.io.poses.grid import Grid, plain_titles
from analysis.io.poses.poses import Poses, from_dense
from analysis.io.poses.timing import evenly_timed

_X_COLUMN = re.compile(r"(centre|center|head|tail) (?:position|posn) x")
_TIMES = ("time", "time (s)")
_CLOCK = r"^(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?)\s*s?$"


def is_anymaze(cells: Sequence[str]) -> bool:
    titles = plain_titles(cells)
    return bool(_points(titles)) and any(time in titles for time in _TIMES)


def read_anymaze(grid: Grid) -> Poses:
    name, titles = grid.file.name, plain_titles(grid.header)
    points, time = _points(titles), next(titles.index(time) for time in _TIMES if time in titles)
    positions = [position for pair in points.values() for position in pair]
    table = grid.read(positions, texts=[time])
    places = table.select(map(grid.title, positions)).to_numpy().reshape(-1, 1, len(points), 2)
    frames, places, rate = evenly_timed(name, _seconds(name, table, grid.title(time)), places)
    return from_dense(
        name,
        "ANY-maze export",
        places,
        (),
        list(points),
        frames,
        fps=rate,
        own_clock=True,
        span=range(frames[-1] + 1),
    )


def _points(titles: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Each one's columns of x and y."""
    matches = {title: match for title in titles if (match := _X_COLUMN.fullmatch(title))}
    pairs = {match[1]: (title, f"{title[:-1]}y") for title, match in matches.items()}
    return {point: (titles.index(x), titles.index(y)) for point, (x, y) in pairs.items() if y in titles}


def _seconds(name: str, table: pl.DataFrame, column: str) -> Floats:
    """From seconds, or from hours:minutes:seconds."""
    parts = table[column].str.extract_groups(_CLOCK).struct.unnest()
    clock = parts.select(pl.all().str.replace(",", ".").cast(pl.Float64)).to_numpy()
    for line in table["line"].filter(~np.isfinite(clock[:, -1])).head(1):
        raise InputError(f"Line {line} has no time like 12.5 or 0:00:12.5.", "Export it again.", file=name)
    seconds = np.nan_to_num(clock) @ (3600, 60, 1)
    for line in table["line"].slice(1).filter(np.diff(seconds) < 0).head(1):
        raise InputError(f"Its time goes back on line {line}.", "Export one test at a time.", file=name)
    return np.asarray(seconds)
