"""Vectors, whose last axis is x, y; and series, in which NaN is missing. Angles are radians."""

from typing import Any

import numpy as np

from analysis.core.arrays import Array, Flags, Floats, Integers


def lengths(vectors: Array) -> Floats:
    return np.asarray(np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2))


def directions(vectors: Array) -> Floats:
    return np.asarray(np.arctan2(vectors[..., 1], vectors[..., 0]))


def unit_vectors(angles: Array) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], -1)


def wrapped(angles: Array) -> Floats:
    """From -π to π."""
    return np.asarray(angles - 2 * np.pi * np.round(angles / (2 * np.pi)))


def rotated(vectors: Array, angles: Array) -> Floats:
    x, y, cos, sin = vectors[..., 0], vectors[..., 1], np.cos(angles), np.sin(angles)
    return np.stack([cos * x - sin * y, sin * x + cos * y], -1)


def runs_of(flags: Flags) -> Integers:
    """The start of each stretch of True, and the index after its end."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def finite(values: Array) -> Floats:
    return np.asarray(values[np.isfinite(values)])


def median_of(values: Array) -> float:
    """Of the finite values; NaN where there is none."""
    known = finite(values)
    return float(np.median(known)) if known.size else np.nan


def mean_of(values: Array, axis: int | None = None) -> Any:
    """Of the finite values; NaN where there is none."""
    known = np.isfinite(values)
    return ratio(np.where(known, values, 0).sum(axis), known.sum(axis))


def ratio(top: Any, bottom: Any) -> Any:
    return top / np.where(bottom > 0, bottom, np.nan)


def latest_and_next(flags: Flags) -> tuple[Integers, Integers]:
    """For (frames, animals): the latest frame that is True, or -1, and the next, or the number of frames."""
    frames = np.arange(len(flags))[:, None]
    following = np.minimum.accumulate(np.where(flags, frames, len(flags))[::-1])[::-1]
    return np.maximum.accumulate(np.where(flags, frames, -1)), following
