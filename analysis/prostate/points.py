"""The points that a radiologist wants scored."""

import math
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.table import TableColumn, read_table

MAX_POINTS = 50
AXES = tuple(TableColumn(axis, float, (f"{axis}_mm", f"{axis} mm", f"pos_{axis}")) for axis in "xyz")
ZONE = TableColumn("zone", str, required=False, blank_ok=True)
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_ZONE_WORDS = {"PZ": "pz|periph", "TZ": "tz|cz|transition|central", "AS": "as$|afs|afms|anterior"}

Point = tuple[list[float], str | None]  # LPS mm, and the zone if it was given


def zone_named(text: str | None) -> str | None:
    typed = (text or "").strip().lower()
    return next((zone for zone, pattern in _ZONE_WORDS.items() if re.match(pattern, typed)), None)


def given_points(inputs: Sequence[InputFile], typed: str | None) -> list[Point]:
    if typed and not re.search(r"[a-df-z]{2}", typed, re.IGNORECASE):
        points = [_typed_point(part) for part in re.split(r"[;|\n]|\)\s*,|\]\s*,", typed) if part.strip()]
    elif table := _table(inputs, typed):
        rows = read_table(table, [*AXES, ZONE], headerless=True).iter_rows(named=True)
        points = [([row[axis] for axis in "xyz"], zone_named(row.get("zone"))) for row in rows]
    else:
        return []
    if not 0 < len(points) <= MAX_POINTS:
        raise InputError(f"There are {len(points)} points.", f"Give 1 to {MAX_POINTS}.", code="bad_parameter")
    return points


def _table(inputs: Sequence[InputFile], typed: str | None) -> InputFile | None:
    if typed:
        name = PurePosixPath(typed.replace("\\", "/")).name.lower()
        tables = [file for file in inputs if PurePosixPath(file.name).name.lower() == name]
        if not tables:
            raise InputError(
                "points is neither a list of positions nor the name of one of the files.",
                "Write x,y,z; x,y,z, or give the table as one of the inputs.",
                code="bad_parameter",
            )
    else:
        tables = [file for file in inputs if file.suffix in _TABLES]
    if len(tables) > 1:
        raise InputError(
            "There are several tables.",
            "Name the one to score with points.",
            code="needs_input",
            choices={"points": [PurePosixPath(file.name).name for file in tables]},
        )
    return tables[0] if tables else None


def _typed_point(text: str) -> Point:
    bare = text.replace("−", "-").strip(" ()[]\r")
    # Three numbers with spaces between them may have decimal commas.
    spaced = [word.strip(",").replace(",", ".") for word in bare.split()]
    try:
        position = [float(word) for word in (spaced if len(spaced) == 3 else bare.split(","))]
    except ValueError:
        position = []
    if len(position) != 3 or not all(map(math.isfinite, position)):
        raise InputError(
            f"The point {text.strip()!r:.60} is not three numbers.",
            "Write x,y,z in mm, with ; between points.",
            code="bad_parameter",
        )
    return position, None
