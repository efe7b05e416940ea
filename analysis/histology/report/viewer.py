"""The files that `viewers/slide.js` reads for one image.

`.tiles` holds the JPEG pyramid. `.nuclei` holds a RECORD for each nucleus, sorted into square chunks, row
by row. `.index` holds each tile's offset and length (float64), each chunk's first record (uint32), and a
grid of counts (uint16) for each class of each colouring. `-compartments.png` is the map of nests and stroma.
"""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import AliasGenerator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from analysis.core import colours
from analysis.core.colours import nth_colour
from analysis.core.result import View
from analysis.histology.features.cluster_facts import ClusterFacts
from analysis.histology.labels import COMPARTMENTS, LABELS, TYPE_LABELS, UNTYPED, cluster_colour
from analysis.histology.tiles.jobs import SegmentedImage
from analysis.vision.outlines import VERTICES
from analysis.vision.pyramid import TILE_PX

CHUNK_UM = 256
DENSITY_CELL_UM, MAX_DENSITY_CELLS = 40, 256
NO_CLASS = 255
RECORD = np.dtype(
    [
        ("x", "<f4"),
        ("y", "<f4"),
        ("nucleus", "<u4"),
        ("classes", "u1", 3),  # the type, the cluster and the given label
        ("unit", "u1"),  # of the outline, in sixteenths of a pixel
        ("outline", "i1", (VERTICES, 2)),
    ]
)
_ROWS_AT_ONCE = 50_000

Legend = dict[str, str]  # title -> colour
COMPARTMENT_LEGEND = {one.title: one.colour for one in COMPARTMENTS}


class _ForJavaScript(BaseModel):
    model_config = ConfigDict(alias_generator=AliasGenerator(serialization_alias=to_camel))


class Pyramid(_ForJavaScript):
    sizes: list[tuple[int, int]]  # of each level, from the finest
    tile_px: int
    scale: float  # the image's pixels in one of the finest level's


class Grid(_ForJavaScript):
    px: float  # the side of a cell
    grid: tuple[int, int]  # cells across and down


class Colouring(_ForJavaScript):
    title: str
    classes: list[tuple[str, str]]  # title and colour


class Layer(_ForJavaScript):
    px: float  # the side of one of its pixels
    classes: list[tuple[str, str]]  # title and colour


class ViewerSettings(_ForJavaScript):
    """Lengths and places are in the image's own pixels."""

    key_prefix: str
    size: tuple[int, int]
    um_per_px: float
    pyramid: Pyramid
    chunks: Grid
    density: Grid
    vertices: int
    colourings: list[Colouring]
    regions: list[tuple[str, list[list[list[float]]]]]  # name and rings
    compartments: Layer | None = None


def colourings(table: pl.DataFrame, clusters: ClusterFacts) -> dict[str, tuple[Legend, NDArray[np.uint8]]]:
    """Each way to colour the nuclei, with every nucleus's place in its legend."""

    def codes(column: str, values: list[Any]) -> NDArray[np.uint8]:
        places = {value: place for place, value in enumerate(values[:NO_CLASS])}
        return table[column].replace_strict(places, default=NO_CLASS, return_dtype=pl.UInt8).to_numpy()

    numbers = list(range(1, clusters.k + 1))
    types = LABELS if UNTYPED in table["label"] else TYPE_LABELS
    found = {
        "Type": ({one.title: one.colour for one in types}, codes("label", [one.value for one in types])),
        "Cluster": ({f"Cluster {n}": cluster_colour(n) for n in numbers}, codes("cluster", numbers)),
    }
    if table["given"].count():
        found["Given label"] = clusters.class_colours, codes("given", list(clusters.class_colours))
    elif names := table["class"].drop_nulls().unique().sort().to_list():
        found["Class"] = {name: nth_colour(n) for n, name in enumerate(names)}, codes("class", names)
    return found


def compartment_colours(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """RGBA, which is transparent off the tissue."""
    return np.array([(0, 0, 0, 0), *((*colours.rgb(one.colour), 255) for one in COMPARTMENTS)], np.uint8)[
        codes
    ]


def write_view(out: Path, number: int, image: SegmentedImage, clusters: ClusterFacts) -> View:
    source, table = image.source, image.table
    files = {role: f"view/{number}.{role}" for role in ("tiles", "nuclei", "index")}
    places, size = table.select("x", "y").to_numpy(), source.slide.size
    classes = colourings(table, clusters)
    chunk_px = CHUNK_UM / source.um_per_px
    cell_px = max(DENSITY_CELL_UM / source.um_per_px, max(size) / MAX_DENSITY_CELLS)
    chunks, chunk_grid = _grid(places, size, chunk_px)
    cells, cell_grid = _grid(places, size, cell_px)

    order, numbers = np.argsort(chunks, kind="stable"), table["nucleus"].to_numpy()
    with (out / files["nuclei"]).open("wb") as file:
        for start in range(0, len(order), _ROWS_AT_ONCE):
            rows = order[start : start + _ROWS_AT_ONCE]
            outlines = image.outlines[rows].astype(np.float32)
            records = np.zeros(len(rows), RECORD)
            (records["x"], records["y"]), records["nucleus"] = places[rows].T, numbers[rows]
            records["classes"][:, : len(classes)] = np.column_stack(
                [codes[rows] for _, codes in classes.values()]
            )
            records["unit"] = np.clip(np.ceil(np.abs(outlines).max((1, 2)) * 16 / 127), 1, 255)
            records["outline"] = np.clip(np.rint(outlines * 16 / records["unit"][:, None, None]), -127, 127)
            records.tofile(file)
    with (out / files["index"]).open("wb") as file:
        image.pyramid.finish().astype("<f8").tofile(file)
        np.cumsum([0, *np.bincount(chunks, minlength=math.prod(chunk_grid))]).astype("<u4").tofile(file)
        for legend, codes in classes.values():
            for code in range(len(legend)):
                counts = np.bincount(cells[codes == code], minlength=math.prod(cell_grid))
                counts.clip(0, 2**16 - 1).astype("<u2").tofile(file)
    layer = None
    if image.compartments:
        files["compartments"] = f"view/{number}-compartments.png"
        rgba = cv2.cvtColor(compartment_colours(image.compartments.codes), cv2.COLOR_RGBA2BGRA)
        (out / files["compartments"]).write_bytes(cv2.imencode(".png", rgba)[1].data)
        layer = Layer(px=image.compartments.cell_px, classes=list(COMPARTMENT_LEGEND.items()))
    settings = ViewerSettings(
        compartments=layer,
        key_prefix=f"{number}-",
        size=size,
        um_per_px=source.um_per_px,
        pyramid=Pyramid(sizes=image.pyramid.sizes, tile_px=TILE_PX, scale=source.scale / source.view_zoom),
        chunks=Grid(px=chunk_px, grid=chunk_grid),
        density=Grid(px=cell_px, grid=cell_grid),
        vertices=VERTICES,
        colourings=[
            Colouring(title=title, classes=[*legend.items()]) for title, (legend, _) in classes.items()
        ],
        regions=list(source.regions.as_json().items()) if source.regions else [],
    )
    return View(kind="slide", source=source.name, files=files, settings=settings.model_dump(by_alias=True))


def _grid(
    places: NDArray[Any], size: tuple[int, int], side: float
) -> tuple[NDArray[np.intp], tuple[int, int]]:
    across, down = math.ceil(size[0] / side), math.ceil(size[1] / side)
    column, row = np.clip(places // side, 0, (across - 1, down - 1)).astype(np.intp).T
    return row * across + column, (across, down)
