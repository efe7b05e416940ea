"""A field's still picture."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import polars as pl

from analysis.core.colours import rgb
from analysis.core.labels import Label
from analysis.core.result import Picture
from analysis.localization.inputs.planes import Planes
from analysis.localization.report.viewer import TINTS, TITLES, OutlinedCell, stretched
from analysis.vision.overlays import write_picture

PICTURE_PX, MAX_ENLARGEMENT = 900, 2
COLOUR_NAMES = {"protein": "green", "nucleus": "blue"}


def write_field_picture(
    out: Path,
    number: int,
    name: str,
    planes: Planes,
    table: pl.DataFrame,
    cells: Sequence[OutlinedCell],
    um_per_px: float | None,
    labels: Sequence[Label],
) -> Picture:
    shape = next(iter(planes.values())).shape
    side = min(PICTURE_PX, MAX_ENLARGEMENT * max(shape))
    shown = {role: stretched(planes[role], side, enlarge=True) for role in COLOUR_NAMES if role in planes}
    tints = np.array([rgb(TINTS[role]) for role in shown]).T / 255
    image = np.asarray(cv2.transform(cv2.merge([grey for grey, _ in shown.values()]), tints), np.uint8)
    zoom = image.shape[1] / shape[1]
    caption = "; ".join(
        f"{TITLES[role]} in {COLOUR_NAMES[role]}, from {low:g} to {high:g}"
        for role, (_, (low, high)) in shown.items()
    )
    if um_per_px:
        length = 10 ** np.floor(np.log10(shape[1] * um_per_px / 3))
        cv2.rectangle(image, (14, len(image) - 19, round(length / um_per_px * zoom), 5), (255, 255, 255), -1)
        caption += f". The bar is {length:g} µm"
    return write_picture(
        out,
        f"view/{number}.jpg",
        image,
        table.select("key", "x", "y", label="pattern"),
        labels,
        source=name,
        title=name,
        caption=f"{caption}. Outlines have their patterns' colours.",
        outlines={cell.key: np.reshape(cell.body, (-1, 2)) for cell in cells},
        zoom=zoom,
    )
