"""Still pictures of an image with its nuclei, for the PDF and the standalone report."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core import colours
from analysis.core.result import Picture
from analysis.histology.report.facts import ClusterFacts
from analysis.histology.report.viewer import Legend, colourings
from analysis.histology.segmentation.tile_jobs import SegmentedImage

PANEL_PX, THUMBNAIL_PX = 900, 64
MAX_OUTLINE_UM_PER_PX = 1.1
_FONT, _INK = cv2.FONT_HERSHEY_SIMPLEX, (30, 30, 30)
_SUBPIXEL_BITS = 3


def write_picture(out: Path, number: int, image: SegmentedImage, clusters: ClusterFacts) -> Picture:
    """Clusters beside the given labels where there are any, and otherwise beside the types."""
    source = image.source
    rgb, level = image.pyramid.picture(2 * PANEL_PX)
    zoom = PANEL_PX / max(rgb.shape[:2])
    size = [max(1, round(side * zoom)) for side in rgb.shape[1::-1]]
    rgb = np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC))
    scale = source.scale / source.view_zoom * 2**level / zoom
    classes = colourings(image.table, clusters)
    left = "Given label" if "Given label" in classes else "Type"
    rows = max(math.ceil(len(classes[name][0]) / 4) for name in (left, "Cluster"))
    panels = [
        _framed(_drawn(rgb, image, scale, *classes[name]), classes[name][0], rows, source.um_per_px * scale)
        for name in (left, "Cluster")
    ]
    path = f"view/{number}.jpg"
    (out / path).write_bytes(
        cv2.imencode(".jpg", np.hstack(panels)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 82])[1].data
    )
    return Picture(
        path=path,
        title=f"{source.name}: {left.lower()}s and clusters",
        caption=f"{left}s on the left and clusters on the right, before any correction.",
    )


def outlined_thumbnail(patch: NDArray[Any], image: SegmentedImage, row: int) -> NDArray[np.uint8]:
    """The patch around one nucleus with its outline, as in a crowd it is not plain which is meant."""
    scale, zoom = image.source.scale, THUMBNAIL_PX / len(patch)
    centre = (np.array([image.table["x"][row], image.table["y"][row]]) + 0.5) / scale - 0.5
    outline = image.outlines[row] / np.float32(scale) + centre - np.rint(centre) + len(patch) // 2
    points = np.rint(((outline + 0.5) * zoom - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    rgb = cv2.resize(patch, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_CUBIC)
    return np.asarray(
        cv2.polylines(rgb, [points], True, (255, 235, 80), 1, cv2.LINE_AA, _SUBPIXEL_BITS), np.uint8
    )


def _drawn(
    rgb: NDArray[Any], image: SegmentedImage, scale: float, legend: Legend, codes: NDArray[Any]
) -> NDArray[Any]:
    places = (image.table.select("x", "y").to_numpy() + 0.5) / scale - 0.5
    palette = np.array([colours.rgb(colour) for colour in legend.values()], np.uint8).reshape(-1, 3)
    if image.source.um_per_px * scale > MAX_OUTLINE_UM_PER_PX:
        drawn, known = rgb // 2 + 127, codes < len(legend)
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
        rgb, 0, 44 + 32 * rows, 6, 6 + max(0, 720 - width), cv2.BORDER_CONSTANT, value=(255,) * 3
    )
    bar_um = max(m * 10**e for e in range(-1, 6) for m in (1, 2, 5) if m * 10**e <= 160 * um_per_px or e < 0)
    end = 6 + round(bar_um / um_per_px)
    cv2.rectangle(panel, (6, height + 16), (end, height + 21), _INK, cv2.FILLED)
    cv2.putText(panel, f"{bar_um:g} µm", (end + 10, height + 27), _FONT, 0.7, _INK, 1, cv2.LINE_AA)
    for index, (title, colour) in enumerate(legend.items()):
        x, y = 16 + index % 4 * (panel.shape[1] // 4), height + 54 + 32 * (index // 4)
        cv2.circle(panel, (x, y), 9, colours.rgb(colour), cv2.FILLED, cv2.LINE_AA)
        cv2.putText(panel, title[:15], (x + 16, y + 7), _FONT, 0.7, _INK, 1, cv2.LINE_AA)
    return panel
