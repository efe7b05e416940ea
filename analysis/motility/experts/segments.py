"""Cutting a path into segments that are alike at any frame rate, magnification, place and heading."""

from dataclasses import dataclass

import numpy as np

from analysis.core.arrays import Flags, Floats
from analysis.motility.kinematics.measures import EvenPath
from analysis.motility.tracking.tracks import interpolate, lengths

SECONDS = 1.0
POINTS = 16
HOP_SECONDS = 0.5
FEATURES = ("speed", "net progress", "linearity", "straightness", "wobble", "turning")
_FINE_RATE = 120
_SMOOTHING_SECONDS = 0.04  # leaves out what a camera at 15 frames/s cannot see
# Sizes are compressed so that WHO's 5 µm/s lies half-way up, and fast cells differ mostly in shape.
# In plain µm, the clusters would be medium, fast and very fast.
_KNEE_UM = 9.0
_SLOPE_UM = 400.0
_FAST_UM = 80.0  # past the usual range, speed counts again


@dataclass(frozen=True)
class Segments:
    middles: Floats  # seconds, on the recording's clock
    features: Floats  # (n, FEATURES)
    on_axis: Floats  # (n, POINTS): along the principal axis
    to_end: Floats  # (n, POINTS, 2): turned so that the end lies on the x axis

    def __len__(self) -> int:
        return len(self.middles)

    def gain(self, um_s: float) -> Flags:
        """Which of them gain that much ground."""
        return np.asarray(
            self.features[:, FEATURES.index("net progress")] >= _compressed(np.array(um_s * SECONDS))
        )


def cut(path: EvenPath) -> Segments | None:
    """The path is in µm and seconds. One that falls short by a frame or so is stretched to a segment."""
    if path.duration < 0.9 * SECONDS:
        return None
    clock = np.arange(len(path.points)) * path.interval
    fine = np.linspace(0, path.duration, round(path.duration * _FINE_RATE) + 1)
    reach = round(3 * _SMOOTHING_SECONDS * _FINE_RATE)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (_SMOOTHING_SECONDS * _FINE_RATE)) ** 2)
    padded = np.pad(
        interpolate(fine, clock, path.points), ((reach, reach), (0, 0)), "reflect", reflect_type="odd"
    )
    smooth = np.column_stack([np.convolve(padded[:, axis], bell / bell.sum(), "valid") for axis in (0, 1)])
    span = min(SECONDS, path.duration)
    starts = np.linspace(0, path.duration - span, round((path.duration - span) / HOP_SECONDS) + 1)
    moments = starts[:, None] + np.linspace(0, span, POINTS)
    pieces = interpolate(moments.ravel(), fine, smooth).reshape(-1, POINTS, 2)
    pieces -= pieces[:, :1]
    reach_um = np.maximum(lengths(pieces).max(axis=1), 1e-9)
    shapes = pieces * (_compressed(reach_um) / reach_um)[:, None, None]
    middles = np.interp(starts + span / 2, clock, path.times)
    return Segments(middles, _features(pieces), along_principal_axis(shapes), turned_to_end(shapes))


def turned_to_end(shapes: Floats) -> Floats:
    """Mirrored too, so that left and right bends are alike."""
    plane = shapes[..., 0] + 1j * shapes[..., 1]
    plane = plane * np.exp(-1j * np.angle(plane[:, -1:]))
    side = np.where(plane.imag.sum(axis=1, keepdims=True) < 0, -1, 1)
    return np.stack([plane.real, plane.imag * side], axis=-1)


def along_principal_axis(shapes: Floats) -> Floats:
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)[1][:, :, -1]
    along = np.einsum("npk,nk->np", shapes, axes)
    return np.asarray(along * np.where(along.sum(axis=1, keepdims=True) < 0, -1, 1))


def _compressed(um: Floats) -> Floats:
    return np.tanh(um / _KNEE_UM) + um / _SLOPE_UM + np.maximum(um / _FAST_UM - 1, 0)


def _features(pieces: Floats) -> Floats:
    length = lengths(np.diff(pieces, axis=1)).sum(axis=1)
    chord = lengths(pieces[:, -1])
    average = lengths(np.diff(pieces[:, ::5], axis=1)).sum(axis=1)
    steps = np.diff(pieces[..., 0] + 1j * pieces[..., 1], axis=1)
    turns = np.abs(np.angle(steps[:, 1:] * steps[:, :-1].conj())).mean(axis=1)
    tiny = 1e-9
    return np.column_stack(
        [
            length,
            _compressed(chord),
            chord / (length + tiny),
            chord / (average + tiny),
            average / (length + tiny),
            turns,
        ]
    )
