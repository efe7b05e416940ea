"""Stills of each lesion, for the reports and the list of findings."""

from pathlib import Path

import cv2
import numpy as np
import polars as pl
from PIL import Image

from analysis.core.arrays import Array
from analysis.core.colours import rgb
from analysis.core.result import Picture
from analysis.prostate.inputs.study import TITLES
from analysis.prostate.report.viewer import WINDOWS, Display

THUMBNAIL_REACH = 32
MAX_PICTURES, ZOOM = 24, 2
GLAND_COLOUR, LESION_COLOUR = rgb("#56b4e9"), rgb("#ff8c28")

Plane = int | tuple[int | slice, ...]  # indexes the display's volumes


def windowed(display: Display, role: str, plane: Plane) -> Array:
    low, high = WINDOWS["Standard"][role]
    return np.asarray((255 * (display.images[role][plane] - low) / (high - low)).clip(0, 255), np.uint8)


def thumbnail(display: Display, position: Array) -> Array:
    """T2 and ADC, above DWI and the lesions' outlines."""
    frame, y, x = display.grid.index(position)
    frame, side = int(np.clip(round(frame), 0, len(display.zones) - 1)), 2 * THUMBNAIL_REACH
    masks = np.where(display.lesions[frame] > 0, 255, 70 * (display.zones[frame] > 0)).astype(np.uint8)
    planes = [*(windowed(display, role if role in display.images else "t2", frame) for role in TITLES), masks]
    tiles = [cv2.getRectSubPix(plane, (side, side), (x, y)) for plane in planes]
    return np.block([tiles[:2], tiles[2:]])


def write_pictures(display: Display, findings: pl.DataFrame, out: Path) -> list[Picture]:
    titles = ", ".join(TITLES[role] for role in display.images)
    caption = (
        f"Axial {titles}; then the T2 resliced, coronal above sagittal. The patient's right is on the left."
    )
    _, row, column = display.middle
    shown = findings.head(MAX_PICTURES).select("key", "lesion", "frame", "y", "x").rows()
    pictures = []
    for key, rank, frame, y, x in shown or [(None, 0, display.middle_slice, row, column)]:
        marked = display.lesions == rank if rank else np.zeros(display.lesions.shape, bool)
        height, width = ZOOM * np.array(display.zones.shape[1:])
        panels = [_panel(display, role, marked, frame, (width, height)) for role in display.images]
        _, row, column = display.grid.nearest(display.grid.position((frame, y, x)))
        sections = [
            _section(display, marked, np.s_[::-1, row], frame, height // 2),
            _section(display, marked, np.s_[::-1, :, column], frame, height // 2),
        ]
        sections = [np.pad(one, [(0, 0), (0, max(height, width) - one.shape[1]), (0, 0)]) for one in sections]
        path = f"lesion-{rank}.jpg" if rank else "gland.jpg"
        Image.fromarray(np.hstack([*panels, np.vstack(sections)])).save(out / path, quality=85)
        title = f"Lesion {rank}" if rank else "Mid gland"
        pictures.append(Picture(path=path, title=title, caption=caption, finding=key))
    return pictures


def _panel(display: Display, role: str, marked: Array, plane: Plane, size: tuple[int, int]) -> Array:
    """A plane of a sequence at `size` (width, height), with the gland and the marked voxels outlined."""
    panel = cv2.cvtColor(cv2.resize(windowed(display, role, plane), size), cv2.COLOR_GRAY2RGB)
    _outline(panel, display.zones[plane] > 0, GLAND_COLOUR)
    _outline(panel, marked[plane], LESION_COLOUR)
    return panel


def _section(display: Display, marked: Array, plane: Plane, frame: int, height: int) -> Array:
    """A plane across the slices, true to scale, cut to `height` pixels about a frame."""
    count, pixels = display.zones[plane].shape
    stretch = ZOOM * display.grid.spacing[0] / display.grid.spacing[1]
    panel = _panel(display, "t2", marked, plane, (ZOOM * pixels, round(count * stretch)))
    top = int(np.clip((count - 0.5 - frame) * stretch - height / 2, 0, max(0, len(panel) - height)))
    return np.pad(panel[top : top + height], [(0, max(0, height - len(panel))), (0, 0), (0, 0)])


def _outline(panel: Array, mask: Array, colour: tuple[int, int, int]) -> None:
    enlarged = (cv2.resize(mask.astype(np.float32), panel.shape[1::-1]) > 0.5).astype(np.uint8)
    contours, _ = cv2.findContours(enlarged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(panel, contours, -1, colour, 2, cv2.LINE_AA)
