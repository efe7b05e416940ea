"""The arena and its zones: polygons that were drawn, uploaded, stated by a tracker, or estimated."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Literal

import cv2
import numpy as np
import shapely

from analysis.behavior.inputs.notation import MAX_CORNERS, MAX_ZONES, plain_name
from analysis.behavior.tracking.tracks import lengths
from analysis.core.arrays import Floats
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.poses.poses import MAX_COORDINATE, distinct
from analysis.io.tables.table import TableColumn, read_table

_COLUMNS = (
    TableColumn("x"),
    TableColumn("y"),
    TableColumn("zone", str, ("name", "polygon", "region"), required=False, blank_ok=True),
)
_ARENA_WORDS = ("arena", "wall", "tank", "border")


@dataclass(frozen=True)
class Arena:
    corners: Floats
    origin: Literal["given", "file", "estimated"]

    @cached_property
    def chord(self) -> float:
        """The longest, rounded up to three figures. It is the reach of every ray."""
        longest = lengths(self.corners[:, None] - self.corners).max()
        step = 10 ** (np.floor(np.log10(longest)) - 2)
        return float(np.ceil(longest / step) * step)


def polygon(corners: Any, title: str, file: str | None = None) -> Floats:
    """Checked corners, none of them repeated."""
    points = np.asarray(corners, np.float64)
    points = points[(points != np.roll(points, -1, 0)).any(1)]
    if not 3 <= len(points) <= MAX_CORNERS or not (np.abs(points) < MAX_COORDINATE).all():
        raise InputError(f"{title} needs 3 to {MAX_CORNERS:,} different corners.", file=file)
    outline = shapely.Polygon(points)
    if not outline.is_valid or not outline.area:
        raise InputError(
            f"{title} crosses itself, or has no area.", "Give its corners in order around it.", file=file
        )
    return np.ascontiguousarray(points)


def read_polygons(files: Sequence[InputFile]) -> tuple[Floats | None, dict[str, Floats]]:
    """The arena and the zones. A polygon is named by a `zone` column, or else by its file."""
    names: list[str] = []
    shapes, candidates = [], []
    for file in files:
        table, stem = read_table(file, _COLUMNS, headerless=True), PurePosixPath(file.name).stem
        groups = table.partition_by("zone", as_dict=True) if "zone" in table.columns else {(None,): table}
        if len(names) + len(groups) > MAX_ZONES + 1:
            raise InputError(f"There are over {MAX_ZONES} zones.", file=file.name, code="too_large")
        for (name,), rows in groups.items():
            if str(name).lower() in _ARENA_WORDS or (name is None and "zone" not in stem.lower()):
                candidates.append(len(names))
            names.append(plain_name(str(name or stem)))
            shapes.append(polygon(rows.select("x", "y").to_numpy(), f"The polygon {names[-1]}", file.name))
    arena = max(candidates, key=lambda n: shapely.Polygon(shapes[n]).area, default=None)
    zones = {name: shapes[n] for n, name in enumerate(distinct(names)) if n != arena}
    return None if arena is None else shapes[arena], zones


def estimate_arena(places: Floats, margin: float) -> Arena:
    """The convex hull of everywhere that the animals went, a little widened."""
    hull = shapely.MultiPoint(cv2.convexHull(places.astype(np.float32))[:, 0]).convex_hull
    outline = hull.buffer(margin, quad_segs=2).simplify(margin / 3)
    return Arena(np.array(outline.exterior.coords[:-1]), "estimated")
