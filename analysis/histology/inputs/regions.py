"""Named areas that limit the analysis and group its results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from analysis.core.errors import InputError
from analysis.io.annotations.shapes import Shape

MAX_REGIONS = 1000
MAX_STORED_VERTICES = 5000


@dataclass(frozen=True)
class Regions:
    """No two overlap. Coordinates are those of nuclei: a pixel's centre is whole."""

    names: list[str]
    areas: list[Any]

    def within(self, left: float, top: float, right: float, bottom: float) -> "Regions":
        """Prepared geometries of one tile's own, as sharing them between threads is not safe."""
        return Regions(self.names, list(shapely.clip_by_rect(self.areas, left, top, right, bottom)))

    def locate(self, x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.intp]:
        """The index of the region that holds each point, or -1."""
        found = np.full(x.shape, -1, np.intp)
        for index, area in enumerate(self.areas):
            if not area.is_empty:
                left, top, right, bottom = area.bounds
                near = (x >= left) & (x <= right) & (y >= top) & (y <= bottom) & (found < 0)
                shapely.prepare(area)
                found[near] = np.where(shapely.intersects_xy(area, x[near], y[near]), index, -1)
        return found

    def as_json(self) -> dict[str, list[list[list[float]]]]:
        """Each region's rings, simplified until they are small enough to keep with the result."""
        areas, tolerance = np.array(self.areas), 0.5
        while shapely.get_num_coordinates(areas).sum() > MAX_STORED_VERTICES and tolerance < 100:
            areas, tolerance = shapely.simplify(areas, tolerance), 2 * tolerance
        return {
            name: [
                shapely.get_coordinates(ring).round(1).tolist()
                for ring in shapely.get_rings(shapely.get_parts(area))
            ]
            for name, area in zip(self.names, areas, strict=True)
        }


def make_regions(shapes: Sequence[Shape], size: tuple[int, int], file: str) -> Regions:
    """Areas of one name are one region. Where regions overlap, the smaller has the overlap."""
    image = shapely.box(0, 0, *size)
    named = defaultdict(list)
    unnamed = 0
    for shape in shapes:
        if not shape.excludes:
            unnamed += not shape.name
            named[shape.name or f"Region {unnamed}"].append(shape.geometry)
    if len(named) > MAX_REGIONS:
        raise InputError(
            f"It has over {MAX_REGIONS:,} regions.",
            "Give areas of one kind the same name or class.",
            file=file,
        )
    areas = {name: shapely.union_all(parts) & image for name, parts in (named or {"Image": [image]}).items()}
    taken = shapely.union_all([shape.geometry for shape in shapes if shape.excludes])
    for name in sorted(areas, key=lambda name: areas[name].area):
        areas[name], taken = (areas[name] - taken).buffer(0), taken | areas[name]
    kept = {name: area for name, area in areas.items() if area.area > 0}
    if not kept:
        raise InputError(
            f"None of its regions lies in the image of {size[0]} × {size[1]} pixels.",
            "Check that it was drawn on this image.",
            file=file,
        )
    return Regions(list(kept), list(shapely.transform(list(kept.values()), lambda points: points - 0.5)))
