"""The stills of a report, and the thumbnails of its tracks."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.result import Picture
from analysis.motility.cells.measuring import Cell
from analysis.motility.labels import LABELS
from analysis.motility.report.viewer import bounds, counted_part, extent
from analysis.motility.tracking.tracks import Recording
from analysis.vision.overlays import write_picture

MAX_PICTURES = 24
_PICTURE_SIDE = 960
_PICTURE_FRAMES = 100
_THUMBNAIL_PX = 64

Image = NDArray[np.uint8]


def write_pictures(out: Path, recordings: Sequence[Recording], findings: pl.DataFrame) -> list[Picture]:
    return [
        _write_picture(out, number, recording, findings.filter(source=recording.source))
        for number, recording in enumerate(recordings[:MAX_PICTURES])
    ]


def _write_picture(out: Path, number: int, recording: Recording, findings: pl.DataFrame) -> Picture:
    if recording.video and recording.kind == "field":
        left, top, width, height = extent(recording)
        grey, last = next(recording.video.frames()), _PICTURE_FRAMES
        caption = (
            f"The first frame, with each cell's path through the first {last} frames, coloured by grade."
        )
    else:
        left, top, width, height = bounds(recording.tracks)
        grey, last = np.full((1, 1), 40, np.uint8), np.iinfo(np.int64).max
        caption = f"Whole paths from their circled starts, coloured by grade, in an area {width:.0f} px wide."
    zoom, origin = _PICTURE_SIDE / max(width, height), (left - 0.5, top - 0.5)
    size = (max(round(width * zoom), 1), max(round(height * zoom), 1))
    backdrop = np.asarray(cv2.cvtColor(cv2.resize(grey, size), cv2.COLOR_GRAY2RGB), np.uint8)
    if (corners := counted_part(recording)) is not None:
        cv2.polylines(backdrop, [np.round((corners - origin) * zoom).astype(np.int32)], True, (255,) * 3, 2)
        caption += " Only cells inside the white line count."
    paths = (track.points[track.frames < last] for track in recording.tracks)
    return write_picture(
        out,
        f"views/{number}.jpg",
        backdrop,
        findings,
        LABELS,
        source=recording.source,
        title=recording.source,
        caption=caption,
        outlines=dict(zip(findings["key"], paths, strict=True)),
        style="path",
        origin=origin,
        zoom=zoom,
    )


def thumbnail(cell: Cell) -> Image:
    """The head where there is a picture of it, and otherwise the path."""
    if cell.track.thumbnail is not None:
        return np.asarray(
            cv2.resize(cell.track.thumbnail, (_THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_CUBIC)
        )
    picture = np.full((_THUMBNAIL_PX, _THUMBNAIL_PX, 3), 40, np.uint8)
    points = cell.track.points
    zoom = 0.85 * _THUMBNAIL_PX / max(float(np.ptp(points, axis=0).max()), 30)
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    eighths = np.round(8 * (centred * zoom + _THUMBNAIL_PX / 2)).astype(np.int32)
    cv2.polylines(picture, [eighths], False, (235,) * 3, 1, cv2.LINE_AA, 3)
    cv2.circle(picture, eighths[0].tolist(), 16, (235,) * 3, 1, cv2.LINE_AA, 3)
    return picture
