"""Uploaded tables of corners, and which of them are arenas and which zones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

import polars as pl
import shapely

from analysis.behavior.geometry.notation import MAX_ZONES, plain_name
from analysis.behavior.inputs.arena import polygon
from analysis.core.arrays import Floats
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.polygons import MAX_NAMED
from analysis.io.poses.poses import distinct
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.table import read_table

_COLUMNS = (
    TableColumn("x"),
    TableColumn("y"),
    TableColumn("zone", str, ("name", "polygon", "region"), required=False, blank_ok=True),
    TableColumn("arena", str, ("well", "tube"), required=False, blank_ok=True),
)
_ARENA_WORDS = re.compile(r"(arena|wall|tank|border)", re.IGNORECASE)
_MOST_OVERLAP = 0.1  # of an arena with a larger one, as careless drawing gives
_LEAST_AREA = 0.25  # of the largest polygon, for one whose name does not say that it is an arena


@dataclass(frozen=True)
class _Polygon:
    name: str
    corners: Floats
    role: Literal["arena", "zone", "either"]


def read_polygons(files: Sequence[InputFile]) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The arenas and the zones. A polygon is named by an `arena` or a `zone` column, or else by its file."""
    polygons = [found for file in files for found in _polygons_in(file)]
    chosen = [n for n, found in enumerate(polygons) if found.role == "arena"] or _side_by_side(polygons)
    arenas, zones = [polygons[n] for n in chosen], [p for n, p in enumerate(polygons) if n not in chosen]
    if len(arenas) > MAX_NAMED or len(zones) > MAX_ZONES:
        raise _too_many(files[-1])
    return _by_name(arenas), _by_name(zones)


def _polygons_in(file: InputFile) -> Iterator[_Polygon]:
    table, stem = read_table(file, _COLUMNS, headerless=True), PurePosixPath(file.name).stem
    naming = [column for column in ("zone", "arena") if column in table.columns]
    keys = [pl.col(name).str.normalize("NFKC").str.to_lowercase().alias(f"{name}_key") for name in naming]
    groups = [rows for _, rows in table.group_by(keys, maintain_order=True)] if naming else [table]
    if len(groups) > MAX_NAMED + MAX_ZONES:
        raise _too_many(file)
    for rows in groups:
        zone, arena = (rows[column][0] if column in naming else None for column in ("zone", "arena"))
        name = plain_name(" ".join(filter(None, (arena, zone))) or stem)
        corners = polygon(rows.select("x", "y").to_numpy(), f"The polygon {name}", file.name)
        if zone:
            yield _Polygon(name, corners, "either" if _ARENA_WORDS.fullmatch(zone) else "zone")
        else:
            yield _Polygon(
                name, corners, "arena" if arena else "zone" if "zone" in stem.lower() else "either"
            )


def _side_by_side(polygons: Sequence[_Polygon]) -> list[int]:
    """The largest, and any of a like size that lie beside it, unless only it is called an arena."""
    shapes = {n: shapely.Polygon(found.corners) for n, found in enumerate(polygons) if found.role == "either"}
    if not shapes:
        return []
    largest, *others = sorted(shapes, key=lambda n: -shapes[n].area)
    chosen = [largest]
    for n in others:
        is_alike = shapes[n].area >= _LEAST_AREA * shapes[largest].area
        is_named_alike = _ARENA_WORDS.search(polygons[n].name) or not _ARENA_WORDS.search(
            polygons[largest].name
        )
        overlap = max((shapes[n] & shapes[arena]).area for arena in chosen) / shapes[n].area
        if is_alike and is_named_alike and overlap <= _MOST_OVERLAP:
            chosen.append(n)
    return sorted(chosen)


def _by_name(polygons: Sequence[_Polygon]) -> dict[str, Floats]:
    names = distinct([found.name for found in polygons])
    return {name: found.corners for name, found in zip(names, polygons, strict=True)}


def _too_many(file: InputFile) -> InputError:
    message = f"There are over {MAX_NAMED} arenas or {MAX_ZONES} zones."
    return InputError(message, file=file.name, code="too_large")
