"""A group's tracks as dense arrays, whose first two axes are always frame and animal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.behavior.tracking.skeleton import Skeleton
from analysis.core.arrays import Flags, Floats, Integers


@dataclass
class Tracks:
    """NaN is missing. Angles are radians from +x towards +y, which is clockwise on screen."""

    points: Floats  # (frames, animals, nodes, xy)
    headings: Floats
    seen: Flags  # (frames, animals, nodes): measured, and not filled in
    jumps: Flags  # the step from this frame to the next is a tracker's leap, and no movement
    ticks: Floats  # (frames): when each was filmed, in frame intervals
    names: list[str]
    skeleton: Skeleton
    first_frame: int = 0

    @property
    def centres(self) -> Floats:
        return self.points[:, :, self.skeleton.centre]

    @property
    def present(self) -> Flags:
        return np.asarray(np.isfinite(self.centres[..., 0]))

    @property
    def filled(self) -> Flags:
        return np.asarray(self.present & ~self.seen[:, :, self.skeleton.centre])

    @property
    def measured_steps(self) -> Flags:
        """(frames - 1, animals): whole steps of one frame interval, with nothing guessed at either end."""
        known = self.seen[:, :, self.skeleton.centre] & np.isfinite(self.headings)
        if self.skeleton.head is not None:
            known &= self.seen[:, :, self.skeleton.head]
        regular = np.abs(np.diff(self.ticks) - 1) < 0.5
        return np.asarray(known[:-1] & known[1:] & ~self.jumps[:-1] & regular[:, None])


def side_by_side(groups: Sequence[Tracks]) -> Tracks:
    """The animals of groups that span the same frames."""
    if len(groups) == 1:
        return groups[0]
    return replace(
        groups[0],
        points=np.concatenate([group.points for group in groups], 1),
        headings=np.hstack([group.headings for group in groups]),
        seen=np.concatenate([group.seen for group in groups], 1),
        jumps=np.hstack([group.jumps for group in groups]),
        names=[name for group in groups for name in group.names],
    )


def latest_and_next(flags: Flags) -> tuple[Integers, Integers]:
    """For (frames, animals): the latest frame that is True, or -1, and the next, or the number of frames."""
    frames = np.arange(len(flags))[:, None]
    following = np.minimum.accumulate(np.where(flags, frames, len(flags))[::-1])[::-1]
    return np.maximum.accumulate(np.where(flags, frames, -1)), following


def lengths(vectors: NDArray[Any]) -> Floats:
    return np.asarray(np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2))


def directions(vectors: NDArray[Any]) -> Floats:
    return np.asarray(np.arctan2(vectors[..., 1], vectors[..., 0]))


def unit_vectors(angles: NDArray[Any]) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], -1)


def wrapped(angles: NDArray[Any]) -> Floats:
    """From -π to π."""
    return np.asarray(angles - 2 * np.pi * np.round(angles / (2 * np.pi)))


def rotated(vectors: NDArray[Any], angles: NDArray[Any]) -> Floats:
    x, y, cos, sin = vectors[..., 0], vectors[..., 1], np.cos(angles), np.sin(angles)
    return np.stack([cos * x - sin * y, sin * x + cos * y], -1)


def runs_of(flags: Flags) -> Integers:
    """The start of each stretch of True, and the index after its end."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def finite(values: NDArray[Any]) -> Floats:
    return np.asarray(values[np.isfinite(values)])


def median_of(values: NDArray[Any]) -> float:
    """Of the finite values; NaN where there is none."""
    known = finite(values)
    return float(np.median(known)) if known.size else np.nan


def mean_of(values: NDArray[Any], axis: int | None = None) -> Any:
    """Of the finite values; NaN where there is none."""
    known = np.isfinite(values)
    return ratio(np.where(known, values, 0).sum(axis), known.sum(axis))


def ratio(top: Any, bottom: Any) -> Any:
    return top / np.where(bottom > 0, bottom, np.nan)
