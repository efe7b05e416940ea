"""The points that a radiologist wants scored."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.terms import meaning_of
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.readings import WORKBOOK_SUFFIXES, readings_of
from analysis.io.tables.table import SUMMARY_ROW, read_table
from analysis.prostate.inputs import slicer
from analysis.prostate.notation import parse_position

MAX_POINTS = 50
AXES = tuple(
    TableColumn(axis, float, (f"{axis}_mm", f"{axis} mm", f"pos_{axis}"), blank_ok=True) for axis in "xyz"
)
ZONE = TableColumn("zone", str, required=False, blank_ok=True)
_ZONES = {
    r"pz(a|p[lm]?)?|periph(eral)?( zone)?": "PZ",
    r"tz[ap]?|cz|(transition(al)?|central)( zone| gland)?": "TZ",
    r"as|afm?s|anterior(( fibromuscular)? stroma)?": "AS",
}


class Point(NamedTuple):
    position: Sequence[float]  # LPS mm
    zone: str | None = None  # where it was given
    is_found: bool = False  # by the search, and not by a person


def zone_named(text: str | None) -> str | None:
    return meaning_of(re.sub(r"(?i)\b(left|right|apex|mid|base)\b|,", " ", text or ""), _ZONES)


def given_points(inputs: Sequence[InputFile], typed: str | None) -> list[Point]:
    if typed and not re.search(r"[a-df-z]{2}", typed, re.IGNORECASE):
        points = [_typed_point(part) for part in re.split(r"[;|\n]|\)\s*,|\]\s*,", typed) if part.strip()]
    elif typed:
        if not (named := files_named(inputs, typed)):
            raise InputError(
                "The points to score are neither a list of positions nor the name of one of the files.",
                "Write x,y,z; x,y,z, or give the table as one of the inputs.",
                code="bad_parameter",
            )
        points = _read(_only(named))
    elif files := [file for file in inputs if _may_hold_points(file)]:
        points = _read(_only(files))
    else:
        return []
    if not 0 < len(points) <= MAX_POINTS:
        raise InputError(f"There are {len(points)} points.", f"Give 1 to {MAX_POINTS}.", code="bad_parameter")
    return points


def files_named(inputs: Sequence[InputFile], typed: str) -> list[InputFile]:
    """By the name that reports show, or by the file's own, which beside DICOM is shown nowhere."""
    name = PurePosixPath(typed.replace("\\", "/")).name.lower()
    return [
        file for file in inputs if name in (PurePosixPath(file.name).name.lower(), file.path.name.lower())
    ]


def is_table(file: InputFile) -> bool:
    return file.suffix in (".csv", ".tsv", *WORKBOOK_SUFFIXES) or file.name.lower().endswith(slicer.SUFFIXES)


def _may_hold_points(file: InputFile) -> bool:
    """Archives put tables of their own in an export. Those have no x, y and z, and are passed over."""
    if not is_table(file):
        return False
    if re.search(r"point|mark|lesion|finding|target|\.mrk\.|\.fcsv", PurePosixPath(file.name).name.lower()):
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
            "Name the one to score.",
            code="needs_input",
            choices={"points": [PurePosixPath(file.name).name for file in files]},
        )
    return files[0]


def _read(file: InputFile) -> list[Point]:
    if file.name.lower().endswith(slicer.SUFFIXES):
        return [Point(list(position)) for position in slicer.read_point_list(file)]
    totals = {
        line
        for reading in readings_of(file)
        for line, cells in reading.rows()
        if any(meaning_of(cell, {SUMMARY_ROW: True}) for cell in cells[:2])
    }
    points = []
    for row in read_table(file, [*AXES, ZONE], headerless=True, tolerant=True).iter_rows(named=True):
        if row["line"] not in totals:
            position = [row[axis] for axis in "xyz"]
            if None in position:
                raise InputError(
                    f"On line {row['line']}, {row['problem'] or 'x, y or z is missing.'}", file=file.name
                )
            points.append(Point(position, zone_named(row.get("zone"))))
    return points


def _typed_point(text: str) -> Point:
    try:
        return Point(list(parse_position(text)))
    except ValueError:
        raise InputError(
            f"The point {text.strip()!r:.60} is not three numbers.",
            "Write x,y,z in mm, with ; between points.",
            code="bad_parameter",
        ) from None
