"""The points that a radiologist wants scored."""

import math
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from pydantic import BaseModel, FiniteFloat, ValidationError

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.tables.table import WORKBOOK_SUFFIXES, TableColumn, read_table

MAX_POINTS = 50
MAX_MARKUP_BYTES = 10_000_000
AXES = tuple(TableColumn(axis, float, (f"{axis}_mm", f"{axis} mm", f"pos_{axis}")) for axis in "xyz")
ZONE = TableColumn("zone", str, required=False, blank_ok=True)
MARKUPS = ".mrk.json"
_ZONE_WORDS = {"PZ": "pz|periph", "TZ": "tz|cz|transition|central", "AS": "as$|afs|afms|anterior"}


class Point(NamedTuple):
    position: Sequence[float]  # LPS mm
    zone: str | None = None  # where it was given
    is_found: bool = False  # by the search, and not by a person


def zone_named(text: str | None) -> str | None:
    typed = (text or "").strip().lower()
    return next((zone for zone, pattern in _ZONE_WORDS.items() if re.match(pattern, typed)), None)


def given_points(inputs: Sequence[InputFile], typed: str | None) -> list[Point]:
    if typed and not re.search(r"[a-df-z]{2}", typed, re.IGNORECASE):
        points = [_typed_point(part) for part in re.split(r"[;|\n]|\)\s*,|\]\s*,", typed) if part.strip()]
    elif typed:
        points = _read(_only(_named(inputs, typed)))
    elif files := [file for file in inputs if _may_hold_points(file)]:
        points = _read(_only(files))
    else:
        return []
    if not 0 < len(points) <= MAX_POINTS:
        raise InputError(f"There are {len(points)} points.", f"Give 1 to {MAX_POINTS}.", code="bad_parameter")
    return points


def _named(inputs: Sequence[InputFile], typed: str) -> list[InputFile]:
    name = PurePosixPath(typed.replace("\\", "/")).name.lower()
    if files := [file for file in inputs if PurePosixPath(file.name).name.lower() == name]:
        return files
    raise InputError(
        "points is neither a list of positions nor the name of one of the files.",
        "Write x,y,z; x,y,z, or give the table as one of the inputs.",
        code="bad_parameter",
    )


def is_table(file: InputFile) -> bool:
    return file.suffix in (".csv", ".tsv", *WORKBOOK_SUFFIXES) or file.name.lower().endswith(MARKUPS)


def _may_hold_points(file: InputFile) -> bool:
    """Archives put tables of their own in an export. Those have no x, y and z, and are passed over."""
    if not is_table(file):
        return False
    if re.search(r"point|mark|lesion|finding|target|\.mrk\.", PurePosixPath(file.name).name.lower()):
        return True
    for headerless in (False, True):
        try:
            lines = read_table(file, AXES, headerless=headerless)["line"]
        except InputError as error:
            if not headerless and error.code != "missing_column":
                return True  # reading it for real says what is wrong
        else:
            return not headerless or lines[0] == 1
    return False


def _only(files: Sequence[InputFile]) -> InputFile:
    if len(files) > 1:
        raise InputError(
            "There are several tables of points.",
            "Name the one to score with points.",
            code="needs_input",
            choices={"points": [PurePosixPath(file.name).name for file in files]},
        )
    return files[0]


def _read(file: InputFile) -> list[Point]:
    if file.name.lower().endswith(MARKUPS):
        return _slicer_points(file)
    rows = read_table(file, [*AXES, ZONE], headerless=True).iter_rows(named=True)
    return [Point([row[axis] for axis in "xyz"], zone_named(row.get("zone"))) for row in rows]


class _ControlPoint(BaseModel):
    position: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    positionStatus: str = "defined"


class _Markup(BaseModel):
    type: Literal["Fiducial"]
    coordinateSystem: Literal["LPS", "RAS"] = "LPS"
    controlPoints: list[_ControlPoint] = []


class _Markups(BaseModel):
    markups: list[_Markup]


def _slicer_points(file: InputFile) -> list[Point]:
    with file.path.open("rb") as stream:
        content = stream.read(MAX_MARKUP_BYTES)
    try:
        markups = _Markups.model_validate_json(content.removeprefix(b"\xef\xbb\xbf")).markups
    except ValidationError:
        raise InputError(
            "It is not a point list of 3D Slicer.", "Save the points again, as a point list.", file=file.name
        ) from None
    return [
        Point([-x, -y, z] if markup.coordinateSystem == "RAS" else [x, y, z])
        for markup in markups
        for x, y, z in (one.position for one in markup.controlPoints if one.positionStatus == "defined")
    ]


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
    return Point(position)
