"""Where on a plate an image was taken, from the name that its imager gave it. Loads nothing heavy."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from string import ascii_uppercase

from analysis.io.names import stem

# 1536-well plates have 32 rows and 48 columns.
ROWS = (*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF"))
MAX_COLUMN = 48
MAX_WILDCARDS = 3  # each multiplies the time that a name can take to match

_ROW, _COLUMN = r"(?P<row>(?a:a[a-f]|[a-z]))", r"(?P<column>\d{1,2})"
_PLATE = r"(?:(?P<plate>.*)_)?"
_GUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_IMAGERS = {
    "Opera Phenix": r"(?P<plate>.*?)r(?P<row>\d\d)c(?P<column>\d\d)f(?P<site>\d+)p(?P<plane>\d+)"
    r"-(?P<channel>ch\d+)(?:(?:sk|t)(?P<time>\d+))?(?:fk\d+fl\d+)?",
    "Yokogawa": rf"{_PLATE}{_ROW}{_COLUMN}_t(?P<time>\d+)f(?P<site>\d+)l\d+a\d+z(?P<plane>\d+)"
    r"(?P<channel>c\d+)",
    "ImageXpress": rf"(?P<plate>.*?)(?:_t(?P<time>\d+))?_{_ROW}(?P<column>\d\d)(?=_[sw]\d)"
    rf"(?:_s(?P<site>\d+?))?(?:_(?P<channel>w\d))?(?:_z(?P<plane>\d+))?(?P<thumbnail>_thumb)?(?:{_GUID})?",
    # A channel is `excitation - emission`. The second names the dye, unless the light is transmitted.
    "IN Cell": rf"{_PLATE}{_ROW} - {_COLUMN} ?\((?:fld (?P<site>\d+))? ?"
    r"(?:wv (?:(?!tl|trans)[^-()]+ - )?(?P<channel>[^()]+?))?(?: wix \d+)?(?: z (?P<plane>\d+))?"
    r"(?:[ -]*time (?P<time>\d+)(?: - \d+ ms)?)?\)(?P<thumbnail>_thumb)?",
    "Cytation": rf"{_ROW}{_COLUMN}_-?\d+_\d+_(?P<site>\d+)(?:z(?P<plane>\d+))?_(?P<channel>.+)_(?P<time>\d+)",
}
_FOLDER_AXES = {"time": r"timepoint_(\d+)/", "plane": r"zstep_(\d+)/"}  # ImageXpress
_PLACEHOLDERS = {
    "plate": r"(?P<plate>[^/]+?)",
    "well": _ROW + _COLUMN,
    "row": r"(?P<row>(?a:a[a-f]|[a-z]|\d{1,2}))",
    "column": _COLUMN,
    "site": r"(?P<site>\d+)",
    "plane": r"(?P<plane>\d+)",
    "time": r"(?P<time>\d+)",
    "channel": r"(?P<channel>[^/]+?)",
}


@dataclass(frozen=True)
class PlateImage:
    plate: str  # the folder, and what stands before the well in the name; may be empty
    well: str  # such as `B07`; empty under a pattern that names none
    site: int = 1
    plane: int = 1
    time: int = 1
    channel: str = ""
    is_thumbnail: bool = False


def read_plate_name(name: str, pattern: str | None = None) -> PlateImage | None:
    """Of a file's relative path. With a user's `pattern`, the imagers' own are not tried."""
    folder = name[: name.rfind("/") + 1]
    axes = {}
    for axis, spelling in _FOLDER_AXES.items():
        if not pattern and (found := re.search(spelling, folder, re.IGNORECASE)):
            axes[axis], folder = found[1], folder.replace(found[0], "")
    steps, depth = (folder + stem(name)).split("/"), 1 + (pattern or "").count("/")
    outer, matched = steps[:-depth], "/".join(steps[-depth:])
    for expression in [compile_pattern(pattern)] if pattern else _imagers():
        if match := expression.fullmatch(matched):
            parts = axes | {key: value for key, value in match.groupdict().items() if value}
            well = _well(parts["row"], int(parts["column"])) if "row" in parts else ""
            if well is None:
                continue
            plate = "/".join(filter(None, (*outer, parts.get("plate", "").strip(" _-"))))
            site, plane, time = (int(parts.get(axis, 1)) for axis in ("site", "plane", "time"))
            return PlateImage(plate, well, site, plane, time, parts.get("channel", ""), "thumbnail" in parts)
    return None


def files_by_well(names: Iterable[str], pattern: str | None = None) -> dict[tuple[str, str], list[str]]:
    """The names of each (plate, well), in the order of the plate. Names that state no well are left out."""
    wells: dict[tuple[str, str], list[str]] = {}
    for name in names:
        if (image := read_plate_name(name, pattern)) and image.well:
            wells.setdefault((image.plate, image.well), []).append(name)
    return dict(sorted(wells.items(), key=lambda item: (item[0][0], len(item[0][1]), item[0][1])))


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """From such as `*_{well}_s{site}_{channel}`. A `ValueError` says what is wrong with it."""
    pieces = re.split(r"(\{[^{}]*\}|\*)", pattern[: pattern.rfind("/") + 1] + stem(pattern))
    used = [piece[1:-1].lower() for piece in pieces[1::2] if piece != "*"]
    if not used or not set(used) <= _PLACEHOLDERS.keys():
        raise ValueError(f"its placeholders must be among {', '.join(f'{{{one}}}' for one in _PLACEHOLDERS)}")
    if len(used) > len(set(used)) or ("row" in used) != ("column" in used) or {"well", "row"} <= set(used):
        raise ValueError("give each placeholder once, and either {well} or both {row} and {column}")
    if pattern.count("*") > MAX_WILDCARDS:
        raise ValueError(f"it may hold {MAX_WILDCARDS} stars at most")
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = ("[^/]*?" if one == "*" else _PLACEHOLDERS[one[1:-1].lower()] for one in pieces[1::2])
    return re.compile("".join(pieces), re.IGNORECASE)


@cache
def _imagers() -> list[re.Pattern[str]]:
    return [re.compile(spelling, re.IGNORECASE) for spelling in _IMAGERS.values()]


def _well(row: str, column: int) -> str | None:
    number = int(row) if row.isdigit() else ROWS.index(row.upper()) + 1
    return f"{ROWS[number - 1]}{column:02}" if 0 < number <= len(ROWS) and 0 < column <= MAX_COLUMN else None
