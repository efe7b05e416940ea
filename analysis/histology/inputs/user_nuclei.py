"""Nuclei that a user brings, as points, outlines or a mask, in place of detection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.histology.labels import MAX_LABELS
from analysis.io.annotations.shapes import MAX_NAME_LENGTH, Shape
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.table import read_table
from analysis.vision.outlines import even_outlines, measure_outlines

POINT_COLUMNS = (
    TableColumn("x", aliases=("centroid x", "centroid x px", "x px", "column", "col")),
    TableColumn("y", aliases=("centroid y", "centroid y px", "y px", "row")),
    TableColumn("label", str, ("type", "class", "classification", "cell type"), required=False),
    TableColumn("image", str, ("source", "slide", "file", "filename"), required=False),
    TableColumn("id", str, ("nucleus",), required=False),
    TableColumn("color", str, required=False),  # marks QuPath's own point files
)


@dataclass(frozen=True)
class UserNuclei:
    file: str
    numbers: NDArray[Any]  # a mask's own ids, or the order in the file, from 1
    points: NDArray[Any]
    labels: NDArray[Any]  # "" for none
    outlines: NDArray[Any] | None = None
    mask: InputFile | None = None


def read_points(file: InputFile) -> pl.DataFrame:
    table = read_table(file, POINT_COLUMNS, headerless=True)
    label = pl.col("label") if "label" in table.columns else pl.lit(None, pl.String)
    return table.with_columns(label=label.fill_null("").str.slice(0, MAX_NAME_LENGTH))


def from_table(file: str, table: pl.DataFrame, origin: tuple[int, int]) -> UserNuclei:
    from_qupath = "color" in table.columns and file.lower().endswith(".tsv")
    points = table.select("x", "y").to_numpy() + (origin if from_qupath else 0)
    return UserNuclei(file, np.arange(1, len(table) + 1), points, table["label"].to_numpy())


def from_shapes(file: str, shapes: Sequence[Shape]) -> UserNuclei:
    """All points, or all areas."""
    geometries = np.array([shape.geometry for shape in shapes])
    numbers, labels = np.arange(1, len(shapes) + 1), np.array([shape.name for shape in shapes], object)
    if geometries[0].geom_type == "Point":
        return UserNuclei(file, numbers, shapely.get_coordinates(geometries), labels)
    largest = [
        g if g.geom_type == "Polygon" else max(g.geoms, key=lambda part: part.area) for g in geometries
    ]
    rings = shapely.get_exterior_ring(largest)
    starts = np.concatenate([[0], np.cumsum(shapely.get_num_coordinates(rings))])
    outlines, _ = even_outlines(shapely.get_coordinates(rings) - 0.5, starts)
    return UserNuclei(file, numbers, measure_outlines(outlines)["centre"], labels, outlines)


def read_instances(file: InputFile, size: tuple[int, int]) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """A mask numbered from 1 without gaps, and each nucleus's id in the file."""
    import cv2

    from analysis.io.annotations.masks import read_mask

    mask = read_mask(file)
    if mask.shape[::-1] != size:
        raise InputError(
            f"The mask is {mask.shape[1]} × {mask.shape[0]} pixels, and its image {size[0]} × {size[1]}.",
            "Save the mask at the image's full size.",
            file=file.name,
        )
    inside = mask > 0
    numbers, mask[inside] = np.unique(mask[inside], return_inverse=True)
    if len(numbers) == 1:  # black and white
        count, pieces = cv2.connectedComponents(inside.view(np.uint8), connectivity=4)
        return np.asarray(pieces, np.int32), np.arange(1, count)
    return mask + inside, numbers


def from_mask(file: InputFile, size: tuple[int, int]) -> UserNuclei:
    from analysis.vision.instances import trace_outlines

    mask, numbers = read_instances(file, size)
    outlines = trace_outlines(mask, len(numbers))
    points = measure_outlines(outlines)["centre"]
    return UserNuclei(file.name, numbers, points, np.full(len(numbers), "", object), outlines, file)


def with_labels_of(outlined: UserNuclei, points: UserNuclei, ids: Sequence[str] | None) -> UserNuclei:
    """Label outlines from points: by id where the ids are the mask's, and otherwise by place."""
    labels = outlined.labels.copy()
    rows = {str(number): row for row, number in enumerate(outlined.numbers)}
    if outlined.mask and ids is not None and all(id in rows for id in ids):
        labels[[rows[id] for id in ids]] = points.labels
    elif outlined.outlines is not None:
        tree = shapely.STRtree(shapely.polygons(outlined.outlines))
        point, outline = tree.query(shapely.points(points.points), "intersects")
        labels[outline] = points.labels[point]
    return replace(outlined, labels=labels)


def check_given(given: UserNuclei, size: tuple[int, int]) -> None:
    outside = np.flatnonzero(((given.points < -1) | (given.points > size)).any(1))
    if len(outside):
        x, y = given.points[outside[0]]
        raise InputError(
            f"{len(outside):,} of its nuclei, the first at x = {x:g}, y = {y:g}, lie outside the image of "
            f"{size[0]} × {size[1]} pixels.",
            "Give x (the column) and y (the row) in pixels of the image at full size.",
            file=given.file,
        )
    if len(set(given.labels)) > MAX_LABELS:
        raise InputError(
            f"It has over {MAX_LABELS} different labels.",
            "Label nuclei by class, or not at all.",
            file=given.file,
        )
