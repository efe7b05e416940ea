"""From the times at which positions were taken to frame numbers."""

import numpy as np

from analysis.core.arrays import Floats, Integers
from analysis.core.errors import InputError
from analysis.io.poses.poses import MAX_FRAME, check_size

_LONGEST_JITTER = 0.3  # of an interval, as rounding the times gives


def frames_at(name: str, times: Floats) -> tuple[Integers, float | None]:
    """Each time's frame, counted from the earliest, and the frames in one unit of time."""
    distinct, which = np.unique(times, return_inverse=True)
    if len(distinct) < 2:
        return which, None
    # Times are rounded, so each step is counted in frames on its own.
    counts = _in_intervals(distinct)
    if counts.min() < 0.5 or counts.sum() > MAX_FRAME:
        raise InputError("Its times are not evenly spaced.", "Add a frame column.", file=name)
    frames = np.cumulative_sum(np.round(counts), include_initial=True).astype(np.int64)
    return frames[which], float(frames[-1] / np.ptp(distinct))


def evenly_timed(name: str, times: Floats, values: Floats) -> tuple[Integers, Floats, float | None]:
    """Frames, their values and their rate. Values (times, ...) at uneven times are interpolated."""
    times, firsts = np.unique(times, return_index=True)
    values, counts = values[firsts], _in_intervals(times) if len(times) > 1 else np.ones(1)
    if np.abs(counts - np.maximum(counts.round(), 1)).max() < _LONGEST_JITTER:
        frames, rate = frames_at(name, times)
        return frames, values, rate
    interval = float(np.median(np.diff(times)))
    length = int(min(np.ptp(times) / interval, MAX_FRAME)) + 1
    check_size(name, length * values[0].size // 2, 1)
    grid, columns = times[0] + interval * np.arange(length), values.reshape(len(times), -1).T
    even = np.column_stack([np.interp(grid, times, column) for column in columns])
    return np.arange(length), even.reshape(length, *values.shape[1:]), 1 / interval


def _in_intervals(times: Floats) -> Floats:
    steps = np.diff(times)
    middle = np.quantile(steps, 0.5, method="lower")
    return np.asarray(steps / steps[np.abs(steps - middle) < middle / 2].mean())
