"""Pictures of tracks: the report's two, bouts' thumbnails, and the overlay video. Colours are RGB."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.behavior.inputs.recording import Recording
from analysis.behavior.tracking.tracks import Tracks, runs_of, unit_vectors
from analysis.core.arrays import Floats
from analysis.core.result import Picture
from analysis.io.video.browser import write_h264

COLOURS = (
    "#56b4e9",
    "#e69f00",
    "#2ecf9b",
    "#f08fc2",
    "#f0e442",
    "#ff7433",
    "#a58cf0",
    "#17becf",
    "#b5e550",
    "#c49a6c",
)
_RGB = [tuple(bytes.fromhex(colour[1:])) for colour in COLOURS]
_FLOOR, _WALL = (24, 32, 39), (190, 200, 208)
_PICTURE_SIDE, _VIDEO_SIDE, _THUMBNAIL_SIDE = 800, 640, 64
_SHIFT = 3  # bits of a pixel
_PATH_POINTS = 30_000

Image = NDArray[np.uint8]


@dataclass(frozen=True)
class Canvas:
    corner: Floats
    zoom: float
    size: tuple[int, int]

    @classmethod
    def over(cls, box: Floats, side: int) -> Self:
        zoom = side / box[2:].max()
        width, height = (max(2 * round(length * zoom / 2), 2) for length in box[2:])
        return cls(box[:2], zoom, (width, height))

    def fixed(self, points: Floats) -> NDArray[np.int32]:
        scaled = np.fmin(
            np.fmax((points - self.corner) * self.zoom - 0.5, -1e5), 1e5
        )  # and NaN becomes a number
        return np.asarray(scaled * 2**_SHIFT, np.int32)

    def floor(self) -> Image:
        return np.tile(np.array(_FLOOR, np.uint8), (*self.size[::-1], 1))

    def lines(
        self, picture: Image, paths: Any, colour: tuple[int, ...], closed: bool = False, width: int = 1
    ) -> None:
        cv2.polylines(picture, paths, closed, colour, width, cv2.LINE_AA, _SHIFT)

    def outline(self, picture: Image, recording: Recording, zones: Mapping[str, Floats]) -> Image:
        self.lines(picture, [self.fixed(recording.arena.corners)], _WALL, True, 2)
        self.lines(picture, [self.fixed(corners) for corners in zones.values()], _WALL, True)
        return picture


def extent(recording: Recording) -> Floats:
    """Left, top, width and height."""
    if recording.video:
        return np.array([-0.5, -0.5, recording.video.width, recording.video.height])
    corners = recording.arena.corners
    margin = 0.04 * np.ptp(corners, axis=0).max()
    return np.concatenate([corners.min(0) - margin, np.ptp(corners, axis=0) + 2 * margin])


def write_pictures(
    out: Path, recording: Recording, zones: Mapping[str, Floats], sets: Mapping[str, Tracks]
) -> list[Picture]:
    box = extent(recording)
    canvas, pictures = Canvas.over(box, _PICTURE_SIDE), list[Picture]()
    kinds = {
        "Trajectories": (_trajectories, "A colour for each animal, over the first 10,000 frames at most."),
        "Position density": (_density, "Brighter where the animals spent more time, on a square-root scale."),
    }
    for title, (draw, caption) in kinds.items():
        for name, tracks in sets.items():
            picture, path = (
                canvas.outline(draw(canvas, tracks), recording, zones),
                f"views/{len(pictures)}.jpg",
            )
            (out / path).write_bytes(
                cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
            )
            pictures.append(
                Picture(
                    path=path, title=f"{title}: {name.lower()}" if len(sets) > 1 else title, caption=caption
                )
            )
    return pictures


def _trajectories(canvas: Canvas, tracks: Tracks) -> Image:
    picture, frames = canvas.floor(), min(10_000, _PATH_POINTS // len(tracks.names))
    for animal, (path, known) in enumerate(
        zip(tracks.centres[:frames].swapaxes(0, 1), (tracks.present & ~tracks.jumps)[:frames].T, strict=True)
    ):
        canvas.lines(picture, [canvas.fixed(path[a:b]) for a, b in runs_of(known)], _RGB[animal % len(_RGB)])
    return picture


def _density(canvas: Canvas, tracks: Tracks) -> Image:
    x, y = ((tracks.centres[tracks.present] - canvas.corner) * canvas.zoom).T
    width, height = canvas.size
    counts = np.histogram2d(y, x, (height // 5 + 1, width // 5 + 1), ((0, height), (0, width)))[0]
    smooth = np.sqrt(cv2.resize(cv2.GaussianBlur(counts, (0, 0), 1.5), canvas.size))
    levels = np.minimum(255 * smooth / max(np.quantile(smooth, 0.999), 1e-9), 255).astype(np.uint8)
    return np.ascontiguousarray(cv2.applyColorMap(levels, cv2.COLORMAP_MAGMA)[..., ::-1], np.uint8)


def thumbnail(recording: Recording, animal: int, first: int, last: int) -> Image:
    """The bout's path, with the body where it starts (grey) and where it ends (white)."""
    tracks = recording.tracks
    path = tracks.centres[first : last + 1, animal]
    low, high = path.min(0), path.max(0)
    side = max((high - low).max() + 1.2 * recording.size, 2.5 * recording.size)
    canvas = Canvas.over(np.r_[(low + high - side) / 2, side, side], _THUMBNAIL_SIDE)
    picture = canvas.floor()
    reach = np.nan_to_num(unit_vectors(tracks.headings[[first, last], animal]))[:, None] * recording.size
    bodies = canvas.fixed(path[[0, -1], None] + reach * [[-0.4], [0.4]])
    for body, shade in zip(bodies, (120, 245), strict=True):
        canvas.lines(picture, [body], (shade,) * 3)
        cv2.circle(picture, body[1].tolist(), 2 << _SHIFT, (shade,) * 3, -1, cv2.LINE_AA, _SHIFT)
    canvas.lines(picture, [canvas.fixed(path)], _RGB[0], width=2)
    return picture


def write_overlay(
    path: Path,
    recording: Recording,
    zones: Mapping[str, Floats],
    frames: int,
    on_frame: Callable[[int], None],
) -> None:
    canvas, units = Canvas.over(extent(recording), _VIDEO_SIDE), recording.units
    rate = min(max(round(units.fps or units.stated_rate or units.second), 5), 120)
    write_h264(_overlaid(canvas, recording, zones, frames), path, canvas.size, rate, 27, on_frame)


def _overlaid(
    canvas: Canvas, recording: Recording, zones: Mapping[str, Floats], frames: int
) -> Iterator[Image]:
    tracks, trail = recording.tracks, max(round(recording.units.second), 5)
    floor = canvas.outline(canvas.floor(), recording, zones)
    filmed = islice(recording.video.frames(), tracks.first_frame, None) if recording.video else repeat(None)
    edges = np.array(tracks.skeleton.edges, int).reshape(-1, 2)
    for number, frame in zip(range(frames), filmed, strict=False):
        if frame is None:
            picture = floor.copy()
        else:
            picture = np.asarray(cv2.cvtColor(cv2.resize(frame, canvas.size), cv2.COLOR_GRAY2RGB), np.uint8)
        recent, pose = tracks.centres[max(number - trail, 0) : number + 1], tracks.points[number]
        noses = recent[-1] + np.nan_to_num(unit_vectors(tracks.headings[number])) * recording.size / 2
        paths, bones, tips = canvas.fixed(recent), canvas.fixed(pose[:, edges]), canvas.fixed(noses)
        on_path, whole = np.isfinite(recent[..., 0]), np.isfinite(pose[:, edges]).all((2, 3))
        for animal in np.flatnonzero(on_path[-1]):
            colour, own = _RGB[animal % len(_RGB)], paths[on_path[:, animal], animal]
            canvas.lines(picture, [own], colour)
            body = bones[animal, whole[animal]] if len(edges) else [np.array([own[-1], tips[animal]])]
            canvas.lines(picture, list(body), colour, width=2)
            cv2.putText(
                picture, tracks.names[animal], ((tips[animal] >> _SHIFT) + 5).tolist(), 0, 0.4, colour
            )
        yield picture
