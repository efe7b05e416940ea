"""Shapes drawn on a slide: QuPath's GeoJSON and ImageScope's XML, plain or gzipped."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import ElementTree
from shapely.geometry import shape as geojson_geometry

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile

MAX_ANNOTATION_BYTES = 256 * 1024**2
MAX_NAME_LENGTH = 80
_ELLIPSE, _ARROW, _RULER = "2", "3", "4"


@dataclass(frozen=True)
class Shape:
    geometry: Any  # a valid shapely area, or a point, in pixels whose top-left corner is (0, 0)
    name: str
    is_cell: bool = False  # the file says that it is a detected object
    excludes: bool = False  # an area to leave out


def annotation_format(file: InputFile) -> str | None:
    suffix = file.name.lower().removesuffix(".gz").rpartition(".")[2]
    return {"geojson": "json", "json": "json", "xml": "xml"}.get(suffix)


def read_json(file: InputFile) -> Any:
    try:
        return json.loads(_content(file))
    except (ValueError, RecursionError):
        raise _unreadable(file) from None


def read_shapes(file: InputFile) -> list[Shape]:
    """Areas and points; lines, arrows and rulers are left out."""
    try:
        if annotation_format(file) == "xml":
            found = list(_imagescope_shapes(ElementTree.fromstring(_content(file))))
        else:
            found = list(_geojson_shapes(read_json(file)))
    except (
        ParseError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        shapely.errors.ShapelyError,
    ):
        raise _unreadable(file) from None
    if not found:
        raise InputError("It holds no areas or points.", "Export the annotations again.", file=file.name)
    return found


def _content(file: InputFile) -> bytes:
    try:
        with gzip.open(file.path) if file.suffix == ".gz" else file.path.open("rb") as stream:
            content = stream.read(MAX_ANNOTATION_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise _unreadable(file) from None
    if len(content) > MAX_ANNOTATION_BYTES:
        raise InputError(
            f"It is over {MAX_ANNOTATION_BYTES // 1024**2} MB.",
            "Export fewer objects, without their measurements.",
            file=file.name,
            code="too_large",
        )
    return content


def _unreadable(file: InputFile) -> InputError:
    return InputError(
        "It is not QuPath GeoJSON or ImageScope XML, or it is damaged.",
        "Export it again, or leave it out.",
        file=file.name,
        code="unreadable_file",
    )


def _shapes(geometry: Any, name: object, is_cell: bool = False, excludes: bool = False) -> Iterator[Shape]:
    if not (np.abs(shapely.get_coordinates(geometry)) < 1e9).all():
        raise ValueError("coordinates")
    name = " ".join(str(name or "").split())[:MAX_NAME_LENGTH]
    if geometry.geom_type in ("Point", "MultiPoint"):
        yield from (
            Shape(point, name, is_cell) for point in shapely.get_parts(geometry) if not point.is_empty
        )
        return
    # A freehand outline often crosses itself.
    area = geometry if geometry.is_valid else shapely.make_valid(geometry, method="structure")
    if area.area > 0:
        yield Shape(area if "Polygon" in area.geom_type else area.buffer(0), name, is_cell, excludes)


def _geojson_shapes(document: Any) -> Iterator[Shape]:
    for feature in document if isinstance(document, list) else document.get("features", [document]):
        properties = feature.get("properties") or {}
        geometry = feature.get("nucleusGeometry") or feature.get("geometry", feature)
        group = properties.get("classification") or {}
        name = group if isinstance(group, str) else group.get("name") or ": ".join(group.get("names", []))
        kind = str(properties.get("objectType") or properties.get("object_type") or feature.get("id")).lower()
        if geometry:
            is_cell = "cell" in kind or "detection" in kind
            excludes = name.lower().rstrip("*") == "ignore"
            yield from _shapes(geojson_geometry(geometry), name or properties.get("name"), is_cell, excludes)


def _imagescope_shapes(root: Element) -> Iterator[Shape]:
    for layer in root.iter("Annotation"):
        for region in layer.iter("Region"):
            points = np.array(
                [[float(v.attrib[axis].replace(",", ".")) for axis in "XY"] for v in region.iter("Vertex")]
            )
            if region.get("Type") == _ELLIPSE and len(points) >= 2:
                low, high = points.min(0), points.max(0)
                turn = np.linspace(0, 2 * np.pi, 128, endpoint=False)
                points = (low + high) / 2 + (high - low) / 2 * np.column_stack([np.cos(turn), np.sin(turn)])
            if region.get("Type") in (_ARROW, _RULER) or len(points) in (0, 2):
                continue
            geometry = shapely.Point(points[0]) if len(points) == 1 else shapely.Polygon(points)
            name = region.get("Text") or layer.get("Name")
            yield from _shapes(geometry, name, excludes=region.get("NegativeROA") == "1")
