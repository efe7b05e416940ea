"""Still pictures of an image with its nuclei, for the PDF and the standalone report."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core import colours
from analysis.core.result import Picture
from analysis.histology.features.cluster_facts import ClusterFacts
from analysis.histology.features.compartments import CompartmentMap
from analysis.histology.inputs.sources import Source
from analysis.histology.labels import LABELS
from analysis.histology.report.viewer import COMPARTMENT_LEGEND, Legend, colourings, compartment_colours
from analysis.histology.segmentation.tissue import SHRINK
from analysis.histology.tiles.jobs import SegmentedImage
from analysis.vision import overlays

PANEL_PX = 900
BORDER_PX, MIN_PANEL_PX, LEGEND_COLUMNS = 6, 720, 4
MAX_OUTLINE_UM_PER_PX = 1.1
MAX_NAMED_REGIONS = 40
_FONT, _INK = cv2.FONT_HERSHEY_SIMPLEX, (30, 30, 30)
_REGION_COLOUR, _OUTLINE_COLOUR = (255, 225, 77), (255, 235, 80)
_PLURALS = {"Given label": "given labels", "Class": "classes", "Cluster": "clusters"}
_SUBPIXEL_BITS = 3


def write_pictures(out: Path, number: int, image: SegmentedImage, clusters: ClusterFacts) -> list[Picture]:
    """Types beside the compartments, and clusters beside the user's own labels where there are any."""
    source, (rgb, scale) = image.source, _whole_image(image)
    classes, um_per_px = colourings(image.table, clusters), source.um_per_px * scale
    in_outline = um_per_px <= MAX_OUTLINE_UM_PER_PX

    def side_by_side(*panels: tuple[NDArray[Any], Legend]) -> NDArray[np.uint8]:
        rows = max(math.ceil(len(legend) / LEGEND_COLUMNS) for _, legend in panels)
        return np.hstack(
            [_framed(_with_regions(p, source, scale), legend, rows, um_per_px) for p, legend in panels]
        )

    panels = [(rgb if in_outline else _faded(rgb), classes.pop("Type")[0])]
    if image.compartments:
        panels.append((_with_compartments(rgb, image.compartments, scale), COMPARTMENT_LEGEND))
    outlines = image.outlines + image.table.select("x", "y").to_numpy()[:, None] if in_outline else None
    types = overlays.write_picture(
        out,
        f"view/{number}.jpg",
        side_by_side(*panels),
        image.table.select("key", "label", "x", "y"),
        LABELS,
        source=source.name,
        title=f"{source.name}: types, nests and stroma" if image.compartments else f"{source.name}: nuclei",
        caption="Regions are outlined in yellow." if source.regions else "",
        outlines=None if outlines is None else dict(zip(image.table["key"], outlines, strict=True)),
        style="filled",
        origin=(-0.5 - BORDER_PX * scale, -0.5),
        zoom=1 / scale,
    )
    if not clusters.k:
        return [types]
    path, shown = f"view/{number}-clusters.jpg", dict(reversed(classes.items()))
    picture = side_by_side(*((_drawn(rgb, image, scale, *own), own[0]) for own in shown.values()))
    (out / path).write_bytes(cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 82])[1].data)
    title = " and ".join(_PLURALS[name] for name in shown)
    return [types, Picture(path=path, title=f"{source.name}: {title}")]


def _whole_image(image: SegmentedImage) -> tuple[NDArray[np.uint8], float]:
    """PANEL_PX along its longer side, and the image's pixels in one of its."""
    source = image.source
    rgb, level = image.pyramid.picture(2 * PANEL_PX)
    scale = source.scale / source.view_zoom * 2**level
    if scale < source.scale * SHRINK:  # the pyramid's finer levels lack the tiles that were not analysed
        rgb = source.slide.read(0, 0, *source.slide.size_at(scale), scale)
        source.slide.release()
    zoom = PANEL_PX / max(rgb.shape[:2])
    size = [max(1, round(side * zoom)) for side in rgb.shape[1::-1]]
    resized = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    return np.asarray(resized, np.uint8), scale / zoom


def _faded(rgb: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(rgb // 2 + 127)


def _with_compartments(rgb: NDArray[Any], compartments: CompartmentMap, scale: float) -> NDArray[Any]:
    rows, columns = (
        np.minimum((np.arange(length) + 0.5) * scale // compartments.cell_px, cells - 1).astype(np.intp)
        for length, cells in zip(rgb.shape, compartments.codes.shape, strict=False)
    )
    layer = compartment_colours(compartments.codes[np.ix_(rows, columns)])
    return np.where(layer[..., 3:] > 0, layer[..., :3] // 2 + rgb // 2, rgb)


def _with_regions(rgb: NDArray[Any], source: Source, scale: float) -> NDArray[Any]:
    if not source.regions:
        return rgb
    drawn, named = rgb.copy(), source.regions.as_json()
    rings = [
        np.rint((np.array(ring) + 0.5) / scale - 0.5).astype(np.int32)
        for own in named.values()
        for ring in own
    ]
    for colour, width in ((_INK, 5), (_REGION_COLOUR, 2)):
        cv2.polylines(drawn, rings, True, colour, width, cv2.LINE_AA)
    for name, area in list(zip(named, source.regions.areas, strict=True))[:MAX_NAMED_REGIONS]:
        (width, height), _ = cv2.getTextSize(name[:30], _FONT, 0.7, 1)
        middle = np.array(area.representative_point().coords[0]) / scale
        x, y = (
            np.clip(middle - (width / 2, 0), (3, height + 3), np.subtract(rgb.shape[1::-1], (width + 3, 6)))
            .astype(int)
            .tolist()
        )
        cv2.rectangle(drawn, (x - 3, y - height - 3), (x + width + 3, y + 6), _REGION_COLOUR, cv2.FILLED)
        cv2.putText(drawn, name[:30], (x, y), _FONT, 0.7, _INK, 1, cv2.LINE_AA)
    return drawn


def outlined_thumbnails(patches: NDArray[Any], outlines: NDArray[Any]) -> list[NDArray[np.uint8]]:
    """Each patch with its nucleus's outline, in its pixels, as in a crowd it is not plain which is meant."""
    rings = np.rint(outlines * 2**_SUBPIXEL_BITS).astype(np.int32)
    return [
        np.asarray(
            cv2.polylines(patch, [ring], True, _OUTLINE_COLOUR, 1, cv2.LINE_AA, _SUBPIXEL_BITS), np.uint8
        )
        for patch, ring in zip(patches.copy(), rings, strict=True)
    ]


def _drawn(
    rgb: NDArray[Any], image: SegmentedImage, scale: float, legend: Legend, codes: NDArray[Any]
) -> NDArray[Any]:
    places = (image.table.select("x", "y").to_numpy() + 0.5) / scale - 0.5
    palette = np.array([colours.rgb(colour) for colour in legend.values()], np.uint8).reshape(-1, 3)
    if image.source.um_per_px * scale > MAX_OUTLINE_UM_PER_PX:
        drawn, known = _faded(rgb), codes < len(legend)
        side = 2 if image.source.um_per_px * scale < 4 else 1
        for shift in np.ndindex(side, side):
            x, y = np.clip(places[known].astype(int) + shift, 0, np.array(rgb.shape[1::-1]) - 1).T
            drawn[y, x] = palette[codes[known]]
        return np.asarray(drawn)
    drawn = rgb.copy()
    outlines = np.rint((image.outlines / np.float32(scale) + places[:, None]) * 2**_SUBPIXEL_BITS).astype(
        np.int32
    )
    for code, colour in enumerate(palette.tolist()):
        cv2.fillPoly(drawn, list(outlines[codes == code]), colour, cv2.LINE_8, _SUBPIXEL_BITS)
    drawn = cv2.addWeighted(drawn, 0.5, rgb, 0.5, 0)
    for code, colour in enumerate(palette.tolist()):
        cv2.polylines(drawn, list(outlines[codes == code]), True, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return drawn


def _framed(rgb: NDArray[Any], legend: Legend, rows: int, um_per_px: float) -> NDArray[Any]:
    """With a scale bar and the legend below."""
    height, width = rgb.shape[:2]
    panel = cv2.copyMakeBorder(
        rgb,
        0,
        44 + 32 * rows,
        BORDER_PX,
        BORDER_PX + max(0, MIN_PANEL_PX - width),
        cv2.BORDER_CONSTANT,
        value=(255,) * 3,
    )
    bar_um = max(m * 10**e for e in range(-1, 6) for m in (1, 2, 5) if m * 10**e <= 160 * um_per_px or e < 0)
    end = 6 + round(bar_um / um_per_px)
    cv2.rectangle(panel, (6, height + 16), (end, height + 21), _INK, cv2.FILLED)
    cv2.putText(panel, f"{bar_um:g} µm", (end + 10, height + 27), _FONT, 0.7, _INK, 1, cv2.LINE_AA)
    for index, (title, colour) in enumerate(legend.items()):
        x, y = (
            16 + index % LEGEND_COLUMNS * (panel.shape[1] // LEGEND_COLUMNS),
            height + 54 + 32 * (index // LEGEND_COLUMNS),
        )
        cv2.circle(panel, (x, y), 9, colours.rgb(colour), cv2.FILLED, cv2.LINE_AA)
        cv2.putText(panel, title[:15], (x + 16, y + 7), _FONT, 0.7, _INK, 1, cv2.LINE_AA)
    return panel
