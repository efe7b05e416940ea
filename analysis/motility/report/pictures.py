"""The stills of a report, and the thumbnails of its tracks."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core.colours import bgr
from analysis.core.result import Picture
from analysis.motility.kinematics.cells import Cell
from analysis.motility.labels import LABELS
from analysis.motility.report.viewer import bounds, extent
from analysis.motility.tracking.tracks import Recording

MAX_PICTURES = 6
_PICTURE_SIDE = 960
_PICTURE_FRAMES = 100
_THUMBNAIL_PX = 64
_BGR = {label.value: bgr(label.colour) for label in LABELS}

Image = NDArray[np.uint8]


def write_pictures(out: Path, fields: Sequence[tuple[Recording, Sequence[Cell]]]) -> list[Picture]:
    return [_write_picture(out, number, *field) for number, field in enumerate(fields[:MAX_PICTURES])]


def _write_picture(out: Path, number: int, recording: Recording, cells: Sequence[Cell]) -> Picture:
    if recording.video and recording.kind == "field":
        left, top, width, height = extent(recording)
        backdrop, last = next(recording.video.frames()), _PICTURE_FRAMES
        caption = (
            f"The first frame, with each cell's path through the first {last} frames, coloured by grade."
        )
    else:
        left, top, width, height = bounds(recording.tracks)
        backdrop, last = np.full((1, 1), 40, np.uint8), np.iinfo(np.int64).max
        caption = f"Whole paths from their circled starts, coloured by grade, in an area {width:.0f} px wide."
    zoom = _PICTURE_SIDE / max(width, height)
    size = (max(round(width * zoom), 1), max(round(height * zoom), 1))
    picture = np.asarray(cv2.cvtColor(cv2.resize(backdrop, size), cv2.COLOR_GRAY2BGR), np.uint8)
    for cell in cells:
        points = (cell.track.points[cell.track.frames < last] - (left, top) + 0.5) * zoom
        if len(points):
            _draw(picture, points, _BGR[cell.grade], round(zoom * (recording.head_px or 0)) or 5)
    path = f"views/{number}.jpg"
    (out / path).write_bytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())
    return Picture(path=path, title=recording.source, caption=caption)


def thumbnail(cell: Cell) -> Image:
    """The head where there is a picture of it, and otherwise the path."""
    if cell.track.thumbnail is not None:
        return np.asarray(
            cv2.resize(cell.track.thumbnail, (_THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_CUBIC)
        )
    picture = np.full((_THUMBNAIL_PX, _THUMBNAIL_PX, 3), 40, np.uint8)
    points = cell.track.points
    zoom = 0.85 * _THUMBNAIL_PX / max(float(np.ptp(points, axis=0).max()), 30)
    _draw(
        picture,
        (points - (points.min(axis=0) + points.max(axis=0)) / 2) * zoom + _THUMBNAIL_PX / 2,
        (235,) * 3,
        2,
    )
    return picture


def _draw(picture: Image, points: NDArray[np.float64], colour: tuple[int, ...], radius: int) -> None:
    fixed = np.round(points * 8).astype(np.int32)
    cv2.polylines(picture, [fixed], False, colour, 1 + (radius > 2), cv2.LINE_AA, 3)
    cv2.circle(
        picture, (int(fixed[0, 0]), int(fixed[0, 1])), 8 * radius, colour, 1 + (radius > 2), cv2.LINE_AA, 3
    )
