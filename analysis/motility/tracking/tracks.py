"""Tracks, whatever they came from."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from analysis.core.result import QualityWarning
from analysis.io.video.frames import Video

Points = NDArray[np.float64]


@dataclass
class Track:
    name: str
    frames: NDArray[np.int64]  # rising; those in which the cell was seen
    points: Points  # (x, y) in pixels
    confidence: float = 1.0  # that it is a sperm
    embedding: NDArray[np.float32] | None = None
    thumbnail: NDArray[np.uint8] | None = None
    label: str | None = None  # a pattern that a user's table gives, for training

    def filled(self) -> tuple[NDArray[np.int64], Points]:
        """With a straight line through each gap."""
        frames = np.arange(self.frames[0], self.frames[-1] + 1)
        return frames, interpolate(frames, self.frames, self.points)


@dataclass
class Recording:
    """One field of view, or the cells that someone chose to follow."""

    source: str
    kind: Literal["field", "cell"]
    tracks: list[Track]
    frame_count: int
    video: Video | None = None
    ticks: NDArray[np.float64] | None = None  # each frame's time in frame intervals, for a video
    drift: "Drift | None" = None
    head_px: float | None = None
    sharpness: float | None = None
    debris: float | None = None  # head-like objects turned down, in an average frame
    jumps: int = 0
    warnings: list[QualityWarning] = field(default_factory=list)

    def times(self, frames: NDArray[np.int64]) -> NDArray[np.float64]:
        """In frame intervals."""
        return frames.astype(np.float64) if self.ticks is None else self.ticks[frames]


@dataclass(frozen=True)
class Drift:
    """How far the whole sample has moved since the start, at each of `frames`."""

    frames: NDArray[np.int64]
    offsets: Points
    speed: float  # px a frame

    def removed_from(self, track: Track) -> Points:
        return track.points - self.offsets[np.searchsorted(self.frames, track.frames)]


def interpolate(at: NDArray[Any], times: NDArray[Any], points: NDArray[Any]) -> Points:
    return np.column_stack([np.interp(at, times, points[:, axis]) for axis in (0, 1)])


def lengths(vectors: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]), np.float64)
