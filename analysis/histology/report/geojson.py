"""GeoJSON that QuPath opens: writing it, and rewriting it as a reviewer corrected it."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import imagecodecs
import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from analysis.core import colours
from analysis.histology.features.compartments import MARGIN, NEST, CompartmentMap
from analysis.histology.labels import COMPARTMENTS, LABELS
from analysis.vision.tiling import map_in_order

if TYPE_CHECKING:
    from analysis.histology.tiles.jobs import SegmentedImage

GZIP_LEVEL = 4
MAX_RING_ERROR_UM = 0.3  # an outline that half its vertices follow this closely is written with those
_ROWS_AT_ONCE = 4000
_RING = pl.List(pl.List(pl.Array(pl.Float64, 2)))
_CLASSES = {one.value: {"name": one.value, "color": colours.rgb(one.colour)} for one in LABELS}
_NUCLEUS = re.compile(rb'"nucleus":(\d+)')


def export_geojson(path: Path, image: "SegmentedImage", threads: int) -> None:
    """The nuclei as detections, one to a line."""
    # QuPath counts from the corner of the first scanned pixel.
    shift = 0.5 - np.array(image.source.slide.contents.origin)

    def packed(text: bytes) -> bytes:
        """A gzip file may be several members end to end, so each thread packs its own."""
        return bytes(imagecodecs.gzip_encode(text, level=GZIP_LEVEL)) if path.suffix == ".gz" else text

    def features(start: int) -> bytes:
        table = image.table.slice(start, _ROWS_AT_ONCE)
        outlines = image.outlines[start : start + len(table)] + table.select("x", "y").to_numpy()[:, None]
        rings = _rings(outlines + shift, MAX_RING_ERROR_UM / image.source.um_per_px)
        measurements = pl.struct(
            pl.col("nucleus", "cluster"),
            pl.col("confidence").round(3),
            pl.col("area").round(2).fill_null(0).alias("area_um2"),
        )
        lines = table.with_columns(ring=rings).select(
            pl.concat_str(
                pl.lit('{"type":"Feature","geometry":'),
                pl.struct(type=pl.lit("Polygon"), coordinates="ring").struct.json_encode(),
                pl.lit(',"properties":{"objectType":"detection","classification":'),
                pl.col("label").replace_strict({name: _compact(own) for name, own in _CLASSES.items()}),
                pl.lit(',"measurements":'),
                measurements.struct.json_encode(),
                pl.lit("}}"),
            ).str.join(",\n")
        )
        return packed((b",\n" if start else b"") + str(lines.item()).encode())

    with path.open("wb") as file:
        file.write(packed(b'{"type":"FeatureCollection","features":[\n'))
        file.writelines(map_in_order(features, range(0, len(image.table), _ROWS_AT_ONCE), threads))
        file.write(packed(b"\n]}\n"))


def correct_geojson(
    source: Path, target: Path, nuclei: pl.DataFrame, origin: tuple[int, int] | None, radius_px: float
) -> None:
    """A slide's file takes hundreds of MB, so it is read by the line, each of which holds one nucleus."""
    excluded = set(nuclei.filter("excluded")["nucleus"])
    labels = dict(nuclei.select("nucleus", "label").iter_rows())
    opened: Any = partial(gzip.open, compresslevel=1) if source.suffix == ".gz" else open
    with opened(source, "rb") as lines, opened(target, "wb") as file:
        file.write(next(lines))
        separator = b""
        for line in lines:
            if (found := _NUCLEUS.search(line)) and (number := int(found[1])) not in excluded:
                line = line.rstrip(b",\n")
                if number in labels:
                    feature = json.loads(line)
                    feature["properties"]["classification"] = _CLASSES[labels[number]]
                    line = _compact(feature).encode()
                file.write(separator + line)
                separator = b",\n"
        for feature in _discs(nuclei.filter("is_added"), origin, radius_px):
            file.write(separator + _compact(feature).encode())
            separator = b",\n"
        file.write(b"\n]}\n")


def _discs(added: pl.DataFrame, origin: tuple[int, int] | None, radius_px: float) -> Iterator[dict[str, Any]]:
    if origin is None:
        return
    for number, x, y, label in added.select("nucleus", "x", "y", "label").iter_rows():
        disc = shapely.Point(x + 0.5 - origin[0], y + 0.5 - origin[1]).buffer(radius_px, 3)
        geometry = {"type": "Polygon", "coordinates": [shapely.get_coordinates(disc).round(1).tolist()]}
        properties = {"objectType": "detection", "classification": _CLASSES[label], "name": "Added"}
        yield {
            "type": "Feature",
            "geometry": geometry,
            "properties": properties | {"measurements": {"nucleus": number}},
        }


def export_compartments(path: Path, compartments: CompartmentMap, origin: tuple[int, int]) -> None:
    """As annotations, which a pathologist can mend and give back as regions."""
    features, codes = [], compartments.codes
    for name, label, mask in (
        ("Nest", COMPARTMENTS[0], codes == NEST),
        ("Stroma", COMPARTMENTS[-1], codes >= MARGIN),
    ):
        if polygons := list(_polygons(mask)):
            area = shapely.transform(
                shapely.MultiPolygon(polygons), lambda xy: (xy * compartments.cell_px - origin).round(1)
            )
            classification = {"name": name, "color": colours.rgb(label.colour)}
            properties = {"objectType": "annotation", "classification": classification}
            features.append({"type": "Feature", "geometry": area.__geo_interface__, "properties": properties})
    path.write_text(_compact({"type": "FeatureCollection", "features": features}), "utf-8")


def _compact(document: object) -> str:
    return json.dumps(document, separators=(",", ":"))


def _polygons(mask: NDArray[np.bool_]) -> Iterator[Any]:
    """Valid outlines of the mask's pieces, in pixels from its corner."""
    rings, links = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = defaultdict(list)
    for ring, parent in zip(rings, links[0, :, 3] if rings else [], strict=True):
        holes[parent].append(ring[:, 0])
    for index, ring in enumerate(rings):
        if links[0, index, 3] < 0 and len(ring) > 2:
            piece = shapely.make_valid(
                shapely.Polygon(ring[:, 0] + 0.5, [h + 0.5 for h in holes[index] if len(h) > 2])
            )
            # The rings run through the centres of the outermost pixels.
            yield from shapely.get_parts(piece.buffer(0.49, join_style="bevel").simplify(0.01))


def _rings(outlines: NDArray[Any], tolerance: float) -> pl.Series:
    """Each outline as GeoJSON's list of one closed ring."""
    kept, dropped = outlines[:, ::2], outlines[:, 1::2]
    gaps = dropped - (kept + np.roll(kept, -1, 1)) / 2
    is_smooth = (gaps**2).sum(2).max(1) <= tolerance**2
    # Moving out by half the mean gap on each side keeps the area.
    halved = kept + (gaps + np.roll(gaps, 1, 1)) / 4
    parts = [
        pl.Series(_valid_rings(own.round(1))[:, None]).cast(_RING)
        for own in (halved[is_smooth], outlines[~is_smooth])
        if len(own)
    ]
    return pl.concat(parts).gather(np.argsort(np.argsort(~is_smooth, kind="stable")))


def _valid_rings(outlines: NDArray[Any]) -> NDArray[Any]:
    """Closed rings. QuPath cannot measure one that crosses itself, so that gives way to its hull."""
    rings = np.concatenate([outlines, outlines[:, :1]], axis=1)
    polygons = shapely.polygons(rings)
    for row in np.flatnonzero(~shapely.is_valid(polygons)):
        hull = shapely.get_coordinates(polygons[row].convex_hull)
        rings[row] = np.pad(hull, ((0, rings.shape[1] - len(hull)), (0, 0)), mode="edge")
    return rings
