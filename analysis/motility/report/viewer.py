"""What the viewer needs to play a recording."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from analysis.core.progress import Progress
from analysis.core.result import View
from analysis.io.video.browser import write_browser_video
from analysis.motility.cells.measuring import Cell
from analysis.motility.parameters import MotilityParameters
from analysis.motility.tracking.recordings import frame_progress
from analysis.motility.tracking.tracks import Points, Recording, Track


class ViewerSettings(BaseModel):
    box: tuple[float, float, float, float]  # left, top, width and height of what is shown, px
    first_frame: int
    frames: int
    fps: float | None
    um_per_px: float | None
    head_px: float | None
    followed: bool
    patterns: list[str]  # the name of each cluster
    video_rate: float | None = None  # frames a second of the browser's copy
    counted: list[tuple[float, float]] | None = None  # the corners of the area that counts, if not the whole


def write_views(
    out: Path,
    fields: Sequence[tuple[Recording, Sequence[Cell]]],
    parameters: MotilityParameters,
    patterns: Sequence[str],
    progress: Progress,
) -> list[View]:
    (out / "views").mkdir(exist_ok=True)
    views = []
    for number, (recording, cells) in enumerate(fields):
        video = recording.video
        on_frame = (
            frame_progress(progress, "Preparing the viewer", video, number, len(fields)) if video else None
        )
        views.append(_write_view(out, number, recording, cells, parameters, patterns, on_frame))
    return views


def _write_view(
    out: Path,
    number: int,
    recording: Recording,
    cells: Sequence[Cell],
    parameters: MotilityParameters,
    patterns: Sequence[str],
    on_frame: Callable[[int], None] | None,
) -> View:
    files = {"tracks": f"views/{number}.json"}
    with (out / files["tracks"]).open("w", encoding="utf-8") as file:
        for index, cell in enumerate(cells):
            file.write(
                ("," if index else "[") + json.dumps(_for_viewer(cell, parameters), separators=(",", ":"))
            )
        file.write("]" if cells else "[]")
    settings = ViewerSettings(
        box=extent(recording),
        first_frame=0 if recording.video else min(int(track.frames[0]) for track in recording.tracks),
        frames=recording.frame_count,
        fps=parameters.fps and parameters.fps / recording.ticks_a_frame,
        um_per_px=parameters.um_per_px,
        head_px=recording.head_px,
        followed=recording.kind == "cell" and recording.video is not None,
        patterns=list(patterns),
    )
    if (corners := counted_part(recording)) is not None:
        settings.counted = [(x, y) for x, y in corners.round(1).tolist()]
    if recording.video:
        files["video"] = f"views/{number}.mp4"
        settings.video_rate = write_browser_video(recording.video, out / files["video"], on_frame)
    stored = settings.model_dump(mode="json", exclude_unset=True)
    return View(kind="tracks", source=recording.source, files=files, settings=stored, embeddable=True)


def _for_viewer(cell: Cell, parameters: MotilityParameters) -> dict[str, Any]:
    """`steps` holds (frames, x, y) from one place to the next, in tenths of a pixel."""
    places = np.column_stack([cell.track.frames, np.round(10 * cell.track.points).astype(np.int64)])
    track: dict[str, Any] = {
        "key": cell.key,
        "name": cell.track.name,
        "label": cell.grade,
        "steps": np.diff(places, axis=0, prepend=0).ravel().tolist(),
    }
    if cell.vote and cell.segments and parameters.fps:
        ticks = cell.recording.times(cell.track.frames)
        middles = np.interp(cell.segments.middles * parameters.fps, ticks, cell.track.frames)
        track["segments"] = np.column_stack([middles.round(), cell.vote.along]).astype(int).tolist()
        track["anomalous"] = cell.vote.anomalous
    return track


def counted_part(recording: Recording) -> Points | None:
    """The corners of the area in which cells were counted, unless that is the whole frame."""
    video = recording.video
    return None if video and recording.area_px == video.width * video.height else recording.counted


def extent(recording: Recording) -> tuple[float, float, float, float]:
    return (
        (0, 0, recording.video.width, recording.video.height) if recording.video else bounds(recording.tracks)
    )


def bounds(tracks: Sequence[Track]) -> tuple[float, float, float, float]:
    """A 4:3 box around the tracks."""
    points = np.concatenate([track.points for track in tracks])
    x, y = (points.min(axis=0) + points.max(axis=0)) / 2
    width = 1.1 * max(*(np.ptp(points, axis=0) * (1, 4 / 3)), 100)
    return float(x - width / 2), float(y - width * 3 / 8), float(width), float(width * 3 / 4)
