"""Plain tables of tracks: a row for each animal and frame, or a pair of columns for each animal."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from natsort import natsorted

from analysis.core.arrays import Array, Floats, Integers
from analysis.core.errors import InputError
from analysis.io.poses.grid import Grid
from analysis.io.poses.poses import CM_IN, UNTRACKED, Poses, Unit, check_size, from_dense, split_prefixes
from analysis.io.poses.timing import frames_at
from analysis.io.tables.table import SUMMARY_ROW

_NAMES = {
    "frame": ("frame", "frameidx", "frameindex", "framenumber", "frameno", "frames", "slice"),
    "time": ("time", "times", "seconds", "timesec", "t", "ts"),
    "animal": ("animal", "animalid", "individual", "fish", "fishid", "track", "trackid", "identity", "id"),
    "node": ("node", "bodypart", "keypoint", "part"),
    "heading": ("heading", "headingrad", "orientation", "orientationrad", "headingdeg", "orientationdeg"),
    "arena": ("arena",),
    "filled": ("filled",),
    "run": ("run", "source", "video", "trial", "recording"),
}
_UNIT = re.compile(r"[\s_]*[(\[\s_](px|pixels?|cm|mm|m)[)\]]?$", re.IGNORECASE)
_AXIS_LAST = re.compile(r"(?:(.*?)[\W_]+|(.*\d))?([xy])", re.IGNORECASE)
_AXIS_FIRST = re.compile(r"([xy])(?:[\W_]+(.+)|(\d+))", re.IGNORECASE)
_BODY_PART = re.compile(r"(?i)head|nose|snout|tail|cent[er]|body|spine|thorax|neck|eye|ear\b|paw|\bfin\b")
_POSITION = {"pos", "position"}
_NOT_PLACES = re.compile(r"(?i)(vel|acc|speed|delta|heading|orientation).*")
_RATES = ("v", "a", "d")  # beside a plain x and y; otherwise they may be animals


def _named(cells: Sequence[str]) -> dict[str, int]:
    """The column of each role in `_NAMES` that the header has."""
    plain = [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]
    spelled = {role: [name for name in names if name in plain] for role, names in _NAMES.items()}
    return {role: plain.index(names[0]) for role, names in spelled.items() if names}


def _pairs(cells: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The columns of x and y for each thing that has both."""
    axes: dict[str, dict[str, int]] = {}
    for position, cell in enumerate(cells):
        text = _UNIT.sub("", cell.strip()[:200])
        if last := _AXIS_LAST.fullmatch(text):
            thing, axis = last[1] or last[2] or "", last[3]
        elif first := _AXIS_FIRST.fullmatch(text):
            thing, axis = first[2] or first[3], first[1]
        else:
            continue
        if not _NOT_PLACES.fullmatch(thing):
            axes.setdefault("" if thing.lower() in _POSITION else thing, {}).setdefault(
                axis.lower(), position
            )
    places = (
        thing for thing in axes if len(axes[thing]) == 2 and not ("" in axes and thing.lower() in _RATES)
    )
    return {thing: (axes[thing]["x"], axes[thing]["y"]) for thing in places}


def is_track_table(cells: Sequence[str]) -> bool:
    pairs = _pairs(cells)
    return len(pairs) > 1 or (bool(pairs) and bool({"frame", "time"} & set(_named(cells))))


def read_track_table(grid: Grid, guessed: Sequence[str] = ("true", "1"), timed: bool = False) -> Poses:
    """`guessed` are the values of a `filled` column that mark a position which was not seen.

    Where a tracker `timed` the rows, their rate is trusted, and frames count from its time 0.
    """
    name, roles, pairs = grid.file.name, _named(grid.header), _pairs(grid.header)
    _check_titles(grid, [*roles.values(), *(n for pair in pairs.values() for n in pair)])
    if "frame" in roles:
        roles.pop("time", None)
    table = _read_columns(grid, roles, pairs)
    column = {role: table[grid.title(position)] for role, position in roles.items()}
    if "run" in column and column["run"].drop_nulls().n_unique() > 1:
        raise InputError(
            f"It holds several recordings, by {grid.title(roles['run'])}.", "Give one at a time.", file=name
        )
    frames, rate = _frames(grid, table, roles)
    fps, span = None, None
    if timed and rate:
        frames += max(round(grid.required(table, roles["time"]).min() * rate), 0)
        fps, span = float(f"{rate:.4g}"), range(frames.min(), frames.max() + 1)
    points = np.stack([table.select(map(grid.title, pair)).to_numpy() for pair in pairs.values()], 1)
    unit, factor = _unit(grid, pairs)
    points = points * factor
    if "filled" in column:
        points[column["filled"].str.to_lowercase().is_in(guessed).fill_null(False).to_numpy()] = np.nan
    if "animal" not in column and "node" not in column and len(pairs) > 1 and "" not in pairs:
        return replace(_wide(name, list(pairs), points, frames, unit, rate), fps=fps, span=span)
    nodes = [thing or "center" for thing in pairs]
    homes: list[str] = []
    if "arena" in column and ("animal" in column or column["arena"].n_unique() > 1):
        names, tracks, homes = _tracks_in_arenas(column["arena"].fill_null("-"), column.get("animal"))
    elif "animal" in column:
        names, tracks = _codes(column["animal"], natural=True)
    elif "node" in column or len(np.unique(frames)) == len(frames):
        names, tracks = ["0"], np.zeros(len(frames), np.int64)
    else:
        names, tracks = [], np.full(len(frames), UNTRACKED)
    headings = (
        _radians(column["heading"], grid.header[roles["heading"]].casefold()) if "heading" in column else None
    )
    if "node" in column:
        nodes, frames, tracks, points = _gathered(name, column["node"], frames, tracks, points[:, 0])
        headings = None
    return Poses(
        name,
        "Table of tracks",
        frames,
        tracks,
        points,
        names,
        nodes,
        headings=headings,
        unit=unit,
        fps=fps,
        span=span,
        stated_rate=rate,
        arena_of_track=homes,
    )


def _check_titles(grid: Grid, used: Sequence[int]) -> None:
    titles = [cell.strip().casefold() for cell in grid.header]
    for title in (titles[position] for position in used):
        if titles.count(title) > 1:
            raise InputError(f"Two columns are named {title}.", "Rename or delete one.", file=grid.file.name)


def _read_columns(grid: Grid, roles: dict[str, int], pairs: dict[str, tuple[int, int]]) -> pl.DataFrame:
    numbers = [n for pair in pairs.values() for n in pair]
    numbers += [roles[role] for role in ("frame", "time", "heading") if role in roles]
    texts = [roles[role] for role in ("animal", "arena", "node", "filled", "run") if role in roles]
    table = grid.read(numbers, [roles["frame"]] if "frame" in roles else [], texts)
    if "animal" not in roles:
        return table
    return table.filter(~pl.col(grid.title(roles["animal"])).str.contains(SUMMARY_ROW).fill_null(False))


def _gathered(
    name: str, node: pl.Series, frames: Integers, tracks: Integers, places: Floats
) -> tuple[list[str], Integers, Integers, Floats]:
    """From a row for each body point to one for each pose: the nodes, frames, tracks and points."""
    nodes, which = _codes(node.fill_null("center"), natural=False)
    poses, rows = np.unique(np.column_stack([frames, tracks]), axis=0, return_inverse=True)
    check_size(name, len(poses), len(nodes))
    points = np.full((len(poses), len(nodes), 2), np.nan)
    points[rows, which] = places
    return nodes, poses[:, 0], poses[:, 1], points


def _tracks_in_arenas(arenas: pl.Series, animals: pl.Series | None) -> tuple[list[str], Integers, list[str]]:
    """The tracks' names, each row's track, and each track's arena. Arenas may number their animals alike."""
    own = arenas if animals is None else animals.fill_null("-")
    keys, tracks = _codes(arenas + "\0" + own, natural=True)
    homes, names = zip(*(key.split("\0") for key in keys), strict=True)
    return list(names), tracks, list(homes)


def _frames(grid: Grid, table: pl.DataFrame, roles: dict[str, int]) -> tuple[Integers, float | None]:
    if "frame" in roles:
        return grid.required(table, roles["frame"]).astype(np.int64), None
    if "time" not in roles:
        if "animal" in roles:
            raise InputError(
                "The table has no column named frame.", file=grid.file.name, code="missing_column"
            )
        return np.arange(table.height), None
    return frames_at(grid.file.name, grid.required(table, roles["time"]))


def _unit(grid: Grid, pairs: dict[str, tuple[int, int]]) -> tuple[Unit, float]:
    stated = [_UNIT.search(grid.header[n].strip()[:200]) for pair in pairs.values() for n in pair]
    factors = {CM_IN.get(match[1].lower()) if match else None for match in stated}
    if len(factors) > 1:
        raise InputError("Its x and y columns are in different units.", "Use one.", file=grid.file.name)
    factor = factors.pop()
    return ("cm", factor) if factor else ("px", 1.0)


def _codes(column: pl.Series, natural: bool) -> tuple[list[str], Integers]:
    names = column.drop_nulls().unique(maintain_order=True).to_list()
    names = natsorted(names) if natural else names
    codes = column.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(UNTRACKED)
    return names, codes.to_numpy().copy()


def _radians(column: pl.Series, title: str) -> Floats:
    values = column.to_numpy()
    in_degrees = "deg" in title or (np.abs(values) > 2 * np.pi + 0.01).any()
    return np.asarray(np.radians(values) if in_degrees else values)


def _one_body(things: list[str], points: Array) -> bool:
    """Whether columns such as `anna_x` and `bo_x` are of body points, which keep their distances."""
    if any(map(_BODY_PART.search, things)):
        return True
    apart = np.linalg.norm(points[:, 0] - points[:, -1], axis=-1)
    apart = apart[np.isfinite(apart)]
    return len(apart) >= 10 and bool(np.ptp(np.quantile(apart, [0.1, 0.9])) < 0.6 * np.median(apart))


def _wide(
    name: str, things: list[str], points: Array, frames: Integers, unit: Unit, rate: float | None
) -> Poses:
    owners = split_prefixes(things)
    if not owners[0][0] and not _one_body(things, points):
        owners = [(thing, "center") for thing in things]
    animals, nodes = (list(dict.fromkeys(owner[level] for owner in owners)) for level in (0, 1))
    dense = np.full((len(frames), len(animals), len(nodes), 2), np.nan)
    for index, (animal, node) in enumerate(owners):
        dense[:, animals.index(animal), nodes.index(node)] = points[:, index]
    return from_dense(name, "Table of tracks", dense, animals, nodes, frames, unit=unit, stated_rate=rate)
