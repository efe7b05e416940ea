"""A field's still picture."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from analysis.core.colours import bgr
from analysis.core.result import Picture
from analysis.localization.inputs.planes import Planes
from analysis.localization.report.viewer import TINTS, TITLES, OutlinedCell, stretched

PICTURE_PX = 900


def write_picture(
    out: Path,
    number: int,
    name: str,
    planes: Planes,
    cells: Sequence[OutlinedCell],
    um_per_px: float | None,
    colours: dict[str, str],
) -> Picture:
    shown = {
        role: stretched(planes[role], PICTURE_PX, True) for role in ("protein", "nucleus") if role in planes
    }
    tinted = sum(
        grey[..., None] * np.array(bgr(TINTS[role]), np.float32) for role, (grey, _) in shown.items()
    )
    image = cv2.convertScaleAbs(np.asarray(tinted), alpha=1 / 255)
    width = next(iter(planes.values())).shape[1]
    scale = image.shape[1] / width
    for _, pattern, outline, _ in cells:
        points = ((np.reshape(outline, (-1, 2)) + 0.5) * scale).astype(np.int32)
        cv2.polylines(image, [points], True, bgr(colours[pattern]), 1, cv2.LINE_AA)
    caption = "; ".join(
        f"{TITLES[role]} in {'green' if role == 'protein' else 'blue'}, from {low:g} to {high:g}"
        for role, (_, (low, high)) in shown.items()
    )
    if um_per_px:
        length = 10 ** np.floor(np.log10(width * um_per_px / 3))
        cv2.rectangle(image, (14, len(image) - 19, round(length / um_per_px * scale), 5), (255, 255, 255), -1)
        caption += f". The bar is {length:g} µm"
    path = f"view/{number}.jpg"
    (out / path).write_bytes(cv2.imencode(".jpg", image)[1].data)
    return Picture(
        path=path, title=name, caption=f"{caption}. Outlines have the colours of the machine's patterns."
    )
