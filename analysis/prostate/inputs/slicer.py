"""3D Slicer's point lists."""

import csv
import re
from typing import Literal

from pydantic import BaseModel, FiniteFloat

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.prostate.notation import Position

SUFFIXES = (".mrk.json", ".fcsv")
MAX_BYTES = 10_000_000
_SYSTEMS = {"0": "RAS", "1": "LPS"}  # as versions before 4.11 number them


class _ControlPoint(BaseModel):
    position: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    positionStatus: str = "defined"


class _Markup(BaseModel):
    type: Literal["Fiducial"]
    coordinateSystem: Literal["LPS", "RAS"] = "LPS"
    controlPoints: list[_ControlPoint] = []


class _Markups(BaseModel):
    markups: list[_Markup]


def read_point_list(file: InputFile) -> list[Position]:
    with file.path.open(encoding="utf-8-sig", errors="replace") as stream:
        text = stream.read(MAX_BYTES)
    try:
        markups = [_from_fcsv(text)] if file.suffix == ".fcsv" else _Markups.model_validate_json(text).markups
    except (ValueError, csv.Error):
        raise InputError(
            "It is not a point list of 3D Slicer.", "Save the points again, as a point list.", file=file.name
        ) from None
    return [
        (-x, -y, z) if markup.coordinateSystem == "RAS" else (x, y, z)
        for markup in markups
        for x, y, z in (one.position for one in markup.controlPoints if one.positionStatus == "defined")
    ]


def _from_fcsv(text: str) -> _Markup:
    stated = re.search(r"(?i)#\s*CoordinateSystem\s*=\s*(\w+)", text)
    system = _SYSTEMS.get(stated[1], stated[1].upper()) if stated else "RAS"
    rows = csv.reader(
        line for line in text.splitlines() if line.strip(", \t") and line.lstrip('" ')[:1] != "#"
    )
    points = [{"position": row[1:4]} for row in rows]
    return _Markup.model_validate({"type": "Fiducial", "coordinateSystem": system, "controlPoints": points})
