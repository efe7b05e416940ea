"""Stills of each lesion, for the reports and the list of findings."""

from pathlib import Path

import cv2
import numpy as np
import polars as pl
from PIL import Image

from analysis.core.colours import rgb
from analysis.core.result import Picture
from analysis.io.mri.volume import Array
from analysis.prostate.inputs.study import TITLES
from analysis.prostate.report.viewer import WINDOWS, Display

THUMBNAIL_REACH = 32
MAX_PICTURES = 4
GLAND_COLOUR, LESION_COLOUR = rgb("#56b4e9"), rgb("#ff8c28")


def _grey(display: Display, role: str, frame: int) -> Array:
    low, high = WINDOWS["Standard"][role]
    return np.asarray((255 * (display.images[role][frame] - low) / (high - low)).clip(0, 255), np.uint8)


def thumbnail(display: Display, position: Array) -> Array:
    """T2 and ADC, above DWI and the lesions' outlines."""
    frame, y, x = display.grid.index(position)
    frame, side = int(np.clip(round(frame), 0, len(display.zones) - 1)), 2 * THUMBNAIL_REACH
    masks = np.where(display.lesions[frame] > 0, 255, 70 * (display.zones[frame] > 0)).astype(np.uint8)
    planes = [*(_grey(display, role if role in display.images else "t2", frame) for role in TITLES), masks]
    tiles = [cv2.getRectSubPix(plane, (side, side), (x, y)) for plane in planes]
    return np.block([tiles[:2], tiles[2:]])


def write_pictures(display: Display, findings: pl.DataFrame, out: Path) -> list[Picture]:
    shown = findings.head(MAX_PICTURES).select("lesion", "frame", "x", "y").rows()
    pictures = []
    for rank, frame, x, y in shown or [(0, display.middle_slice, 0, 0)]:
        panels = []
        for role in display.images:
            panel = cv2.cvtColor(
                cv2.resize(_grey(display, role, frame), None, fx=2, fy=2), cv2.COLOR_GRAY2RGB
            )
            _outline(panel, display.zones[frame] > 0, GLAND_COLOUR)
            if rank:
                _outline(panel, display.lesions[frame] == rank, LESION_COLOUR)
                if not (display.lesions[frame] == rank).any():
                    cv2.circle(panel, (round(2 * x), round(2 * y)), 14, LESION_COLOUR, 2, cv2.LINE_AA)
            panels.append(panel)
        path = f"lesion-{rank}.jpg" if rank else "gland.jpg"
        Image.fromarray(np.hstack(panels)).save(out / path, quality=85)
        titles = ", ".join(TITLES[role] for role in display.images)
        caption = f"{titles}. The patient's right is on the left."
        pictures.append(Picture(path=path, title=f"Lesion {rank}" if rank else "Mid gland", caption=caption))
    return pictures


def _outline(panel: Array, mask: Array, colour: tuple[int, int, int]) -> None:
    enlarged = (cv2.resize(mask.astype(np.float32), panel.shape[1::-1]) > 0.5).astype(np.uint8)
    contours, _ = cv2.findContours(enlarged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(panel, contours, -1, colour, 2, cv2.LINE_AA)
