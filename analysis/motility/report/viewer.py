"""The files, pictures and viewer data of a result."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.result import Download, Picture, View
from analysis.io.tables.table import write_table
from analysis.io.video.browser import write_browser_video
from analysis.motility.kinematics.cells import Cell
from analysis.motility.labels import LABELS
from analysis.motility.parameters import MotilityParameters
from analysis.motility.report.columns import CELLS_COLUMNS
from analysis.motility.tracking.tracks import Recording, Track

_PICTURE_SIDE = 960
_PICTURE_FRAMES = 100
_THUMBNAIL_PX = 64
_BGR = {label.value: tuple(bytes.fromhex(label.colour[1:]))[::-1] for label in LABELS}

Image = NDArray[np.uint8]


def write_tables(out: Path, recordings: Sequence[Recording], findings: pl.DataFrame) -> list[Download]:
    cells = findings.rename({"label": "grade"}).select(CELLS_COLUMNS)
    write_table(cells.with_columns(pl.col(pl.Float64).round(4)), out / "cells.csv")
    schema = {
        "source": pl.Categorical,
        "track": pl.Categorical,
        "frame": pl.Int64,
        "x": pl.Float64,
        "y": pl.Float64,
    }
    parts = [pl.DataFrame(schema={**schema, "filled": pl.Boolean})]
    for recording in filter(lambda recording: recording.tracks, recordings):
        tracks = recording.tracks
        frames, points = zip(*(_as_reported(recording, track) for track in tracks), strict=True)
        owners = np.repeat(np.arange(len(tracks), dtype=np.uint32), [len(own) for own in frames])
        x, y = np.concatenate(points).round(3).T
        filled = [~np.isin(own, track.frames) for own, track in zip(frames, tracks, strict=True)]
        names = pl.Series([track.name for track in tracks], dtype=pl.Categorical).gather(owners)
        part = pl.DataFrame(
            {
                "track": names,
                "frame": np.concatenate(frames),
                "x": x,
                "y": y,
                "filled": np.concatenate(filled),
            }
        )
        parts.append(part.select(pl.lit(recording.source, pl.Categorical).alias("source"), pl.all()))
    write_table(pl.concat(parts), out / "tracks.csv")
    return [
        Download(path="cells.csv", title="Kinematics, grade and pattern of each cell (CSV)"),
        Download(path="tracks.csv", title="Position of each cell in each frame (CSV)"),
    ]


def write_view(
    out: Path,
    number: int,
    recording: Recording,
    cells: Sequence[Cell],
    parameters: MotilityParameters,
    patterns: Sequence[str],
    on_frame: Callable[[int], None] | None,
) -> View:
    (out / "views").mkdir(exist_ok=True)
    files = {"tracks": f"views/{number}.json"}
    with (out / files["tracks"]).open("w", encoding="utf-8") as file:
        for index, cell in enumerate(cells):
            file.write(
                ("," if index else "[") + json.dumps(_for_viewer(cell, parameters), separators=(",", ":"))
            )
        file.write("]" if cells else "[]")
    left, top, width, height = _extent(recording)
    settings: dict[str, Any] = {
        "box": [left, top, width, height],
        "first_frame": 0 if recording.video else min(int(track.frames[0]) for track in recording.tracks),
        "frames": recording.frame_count,
        "fps": parameters.fps,
        "um_per_px": parameters.um_per_px,
        "head_px": recording.head_px,
        "followed": recording.kind == "cell" and recording.video is not None,
        "patterns": list(patterns),
    }
    if recording.video:
        files["video"] = f"views/{number}.mp4"
        settings["video_rate"] = write_browser_video(recording.video, out / files["video"], on_frame)
    return View(kind="tracks", source=recording.source, files=files, settings=settings, embeddable=True)


def write_picture(out: Path, number: int, recording: Recording, cells: Sequence[Cell]) -> Picture:
    if recording.video and recording.kind == "field":
        left, top, width, height = _extent(recording)
        backdrop, last = next(recording.video.frames()), _PICTURE_FRAMES
        caption = (
            f"The first frame, with each cell's path through the first {last} frames, coloured by grade."
        )
    else:
        left, top, width, height = _bounds(recording.tracks)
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


def _as_reported(recording: Recording, track: Track) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    return track.filled() if recording.video else (track.frames, track.points)


def _for_viewer(cell: Cell, parameters: MotilityParameters) -> dict[str, Any]:
    """`steps` holds (frames, x, y) from one place to the next, in tenths of a pixel."""
    places = np.column_stack([cell.track.frames, np.round(10 * cell.track.points).astype(np.int64)])
    track: dict[str, Any] = {
        "key": cell.key,
        "name": cell.track.name,
        "label": cell.grade,
        "steps": np.diff(places, axis=0, prepend=0).ravel().tolist(),
    }
    if cell.opinion and cell.segments and parameters.fps:
        ticks = cell.recording.times(cell.track.frames)
        middles = np.interp(cell.segments.middles * parameters.fps, ticks, cell.track.frames)
        track["segments"] = np.column_stack([middles.round(), cell.opinion.along]).astype(int).tolist()
        track["anomalous"] = cell.opinion.anomalous
    return track


def _extent(recording: Recording) -> tuple[float, float, float, float]:
    return (
        (0, 0, recording.video.width, recording.video.height)
        if recording.video
        else _bounds(recording.tracks)
    )


def _bounds(tracks: Sequence[Track]) -> tuple[float, float, float, float]:
    """A 4:3 box around the tracks."""
    points = np.concatenate([track.points for track in tracks])
    x, y = (points.min(axis=0) + points.max(axis=0)) / 2
    width = 1.1 * max(*(np.ptp(points, axis=0) * (1, 4 / 3)), 100)
    return float(x - width / 2), float(y - width * 3 / 8), float(width), float(width * 3 / 4)


def _draw(picture: Image, points: NDArray[np.float64], colour: tuple[int, ...], radius: int) -> None:
    fixed = np.round(points * 8).astype(np.int32)
    cv2.polylines(picture, [fixed], False, colour, 1 + (radius > 2), cv2.LINE_AA, 3)
    cv2.circle(
        picture, (int(fixed[0, 0]), int(fixed[0, 1])), 8 * radius, colour, 1 + (radius > 2), cv2.LINE_AA, 3
    )
