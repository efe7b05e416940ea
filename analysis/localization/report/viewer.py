"""The files that `viewers/channels.js` reads for one field, and its still picture."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ImageColor
from scipy.ndimage import find_objects

from analysis.core.result import Picture, View
from analysis.localization.features.field import Survey
from analysis.localization.inputs.fields import Field, Planes
from analysis.localization.segmentation.cells import Array
from analysis.vision.regions import resized

MAX_VIEW_PX, PICTURE_PX = 2048, 900
# Green and magenta stay apart under colour blindness.
TINTS = {"protein": "#00ff40", "nucleus": "#2850ff", "tubules": "#d000b0", "er": "#c08000"}
TITLES = {"protein": "Protein", "nucleus": "Nucleus", "tubules": "Tubules", "er": "ER"}


def write_view(
    out: Path, number: int, field: Field, planes: Planes, survey: Survey, um_per_px: float | None
) -> View:
    files, channels = {"cells": f"view/{number}.json"}, []
    for role in (role for role in TINTS if role in planes):
        grey, (low, high) = _stretched(planes[role], MAX_VIEW_PX)
        files[role] = f"view/{number}-{role}.jpg"
        (out / files[role]).write_bytes(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].data)
        channels.append({"role": role, "title": TITLES[role], "tint": TINTS[role], "range": [low, high]})
    rows = zip(survey.table["pattern"], _outlines(survey.bodies), _outlines(survey.nuclei), strict=False)
    cells = [[f"{number}-{index}", *row] for index, row in enumerate(rows, 1)]
    (out / files["cells"]).write_text(json.dumps(cells, separators=(",", ":")), encoding="utf-8")
    settings = {
        "size": survey.bodies.shape[::-1],
        "umPerPx": um_per_px,
        "diameter": survey.quality.diameter_px or 50,
        "channels": channels,
        "roles": list(zip(field.channel_names, field.roles, strict=True)),
    }
    return View(kind="channels", source=field.name, files=files, settings=settings, embeddable=True)


def write_picture(
    out: Path,
    number: int,
    name: str,
    planes: Planes,
    survey: Survey,
    um_per_px: float | None,
    colours: dict[str, str],
) -> Picture:
    shown = {
        role: _stretched(planes[role], PICTURE_PX, True) for role in ("protein", "nucleus") if role in planes
    }
    tinted = sum(
        grey[..., None] * np.array(_bgr(TINTS[role]), np.float32) for role, (grey, _) in shown.items()
    )
    image = cv2.convertScaleAbs(np.asarray(tinted), alpha=1 / 255)
    scale = image.shape[1] / survey.bodies.shape[1]
    for outline, pattern in zip(_outlines(survey.bodies), survey.table["pattern"], strict=False):
        points = ((np.reshape(outline, (-1, 2)) + 0.5) * scale).astype(np.int32)
        cv2.polylines(image, [points], True, _bgr(colours[pattern]), 1, cv2.LINE_AA)
    caption = "; ".join(
        f"{TITLES[role]} in {'green' if role == 'protein' else 'blue'}, from {low:g} to {high:g}"
        for role, (_, (low, high)) in shown.items()
    )
    if um_per_px:
        length = 10 ** np.floor(np.log10(survey.bodies.shape[1] * um_per_px / 3))
        cv2.rectangle(image, (14, len(image) - 19, round(length / um_per_px * scale), 5), (255, 255, 255), -1)
        caption += f". The bar is {length:g} µm"
    path = f"view/{number}.jpg"
    (out / path).write_bytes(cv2.imencode(".jpg", image)[1].data)
    return Picture(
        path=path, title=name, caption=f"{caption}. Outlines have the colours of the machine's patterns."
    )


def _bgr(colour: str) -> tuple[int, ...]:
    return ImageColor.getrgb(colour)[2::-1]


def _stretched(plane: Array, side: int, enlarge: bool = False) -> tuple[Array, tuple[float, float]]:
    """Bytes from black to white, and the values that those stand for."""
    scale = side / max(plane.shape)
    if scale < 1 or enlarge:
        plane = resized(plane, tuple(max(1, round(length * scale)) for length in plane.shape))
    step = max(1, max(plane.shape) // 400)
    low, high = (float(f"{value:.4g}") for value in np.percentile(plane[::step, ::step], [0.5, 99.9]))
    gain = 255 / (high - low) if high > low else 1
    return cv2.addWeighted(plane, gain, plane, 0, -low * gain, dtype=cv2.CV_8U), (low, high)


def _outlines(ids: Array) -> list[list[int]]:
    """Each object's largest piece, as x, y, x, y and so on."""
    outlines: list[Any] = []
    for index, box in enumerate(find_objects(ids), 1):
        if box is None:
            outlines.append([])
            continue
        own, corner = (ids[box] == index).view(np.uint8), (box[1].start, box[0].start)
        rings = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)[0]
        tolerance = max(0.7, max(own.shape) / 200)
        outlines.append(cv2.approxPolyDP(max(rings, key=len), tolerance, True).ravel().tolist())
    return outlines
