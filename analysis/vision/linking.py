"""Linking detections into tracks, with motion prediction and gap closing.

Each track predicts its next place with an alpha-beta filter, and learns how far off it usually is. So a
still object keeps its own detection while a fast one passes over it. An auction over the nearby pairs
assigns each frame's detections, in time that grows with their number however dense the field is.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

_X, _Y, _VX, _VY, _VARIANCE, _LAST_FRAME, _HITS, _TRACK = range(8)
_ALPHA, _BETA = 0.8, 0.08
_VARIANCE_GAIN = 0.07
_TAIL_DEGREES = 3.0  # of the Student distribution of prediction errors
_BIRTH_COST = 3.0
_GAP_COST = 1.0
_MAX_CANDIDATES = 8
_BID_STEP = 0.01


def link(
    frames: NDArray[np.integer[Any]],
    positions: NDArray[np.floating[Any]],
    *,
    search_radius: float,
    max_gap: int,
    precision: float = 1.0,
) -> NDArray[np.int64]:
    """Give each detection a track number; tracks are numbered from 0 as they first appear.

    `frames` is (n) and `positions` is (n, 2), in any order. `search_radius` is how far a detection may
    lie from its prediction after one frame; it grows with the root of the frames missed, of which a
    track survives `max_gap`. `precision` is the least error that any track expects.
    """
    if len(frames) != len(positions) or not np.isfinite(positions).all():
        raise ValueError("Each detection needs a frame and a finite position.")
    order = np.lexsort((positions[:, 0], frames))
    x, y = (positions[order, axis].astype(np.float64) for axis in (0, 1))
    tracks = np.empty(len(order), np.int64)
    tracks[order] = _link(
        frames[order].astype(np.int64), x, y, float(search_radius), max_gap, float(precision)
    )
    return tracks


@njit(cache=True, nogil=True)
def _link(
    frames: NDArray[np.int64],
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    radius: float,
    max_gap: int,
    precision: float,
) -> NDArray[np.int64]:
    tracks = np.empty(len(frames), np.int64)
    states = np.empty((0, 8))
    start = live = count = 0
    while start < len(frames):
        frame, end = frames[start], start
        while end < len(frames) and frames[end] == frame:
            end += 1
        earlier, states, kept = states, np.empty((live + end - start, 8)), 0
        for row in range(live):
            if frame - earlier[row, _LAST_FRAME] <= max_gap + 1:
                for column in range(8):
                    states[kept, column] = earlier[row, column]
                kept += 1
        live = kept
        choices, gains = _candidates(states[:live], frame, x[start:end], y[start:end], radius, precision)
        owners = _auction(choices, gains, end - start)
        for index in range(start, end):
            owner = owners[index - start]
            if owner >= 0:
                _update(states[owner], frame, x[index], y[index])
            else:
                owner, state = live, states[live]
                state[_X], state[_Y], state[_VX], state[_VY] = x[index], y[index], 0.0, 0.0
                state[_VARIANCE], state[_LAST_FRAME] = (radius / 4) ** 2, frame
                state[_HITS], state[_TRACK] = 1, count
                live, count = live + 1, count + 1
            tracks[index] = int(states[owner, _TRACK])
        start = end
    return tracks


@njit(cache=True, nogil=True)
def _candidates(
    states: NDArray[np.float64],
    frame: int,
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    radius: float,
    precision: float,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each track's likeliest detections, and the log likelihood that each gains over a new track."""
    choices = np.zeros((len(states), _MAX_CANDIDATES), np.int64)
    gains = np.zeros((len(states), _MAX_CANDIDATES))
    for row in range(len(states)):
        state = states[row]
        elapsed = frame - state[_LAST_FRAME]
        if elapsed > 2 * state[_HITS] + 1:  # a flicker of noise must not wait for a partner
            continue
        ahead_x, ahead_y = state[_X] + state[_VX] * elapsed, state[_Y] + state[_VY] * elapsed
        turning = 0.15 * (state[_VX] ** 2 + state[_VY] ** 2) * (elapsed - 1) ** 2
        variance = (state[_VARIANCE] + precision**2) * (1 + 0.3 * (elapsed - 1)) + turning
        reach = radius * np.sqrt(elapsed)
        worth = _BIRTH_COST + np.log(radius**2 / variance) - _GAP_COST * np.log(elapsed)
        low, high = 0, len(x)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if x[middle] < ahead_x - reach else (low, middle)
        for index in range(low, len(x)):
            if x[index] > ahead_x + reach:
                break
            squared = (x[index] - ahead_x) ** 2 + (y[index] - ahead_y) ** 2
            if squared <= reach**2:
                gain = worth - (_TAIL_DEGREES / 2 + 1) * np.log(1 + squared / (_TAIL_DEGREES * variance / 2))
                worst = 0
                for slot in range(_MAX_CANDIDATES):
                    if gains[row, slot] < gains[row, worst]:
                        worst = slot
                if gain > gains[row, worst]:
                    choices[row, worst], gains[row, worst] = index, gain
    return choices, gains


@njit(cache=True, nogil=True)
def _auction(choices: NDArray[np.int64], gains: NDArray[np.float64], detections: int) -> NDArray[np.int64]:
    """Bertsekas's auction: the track that wins each detection, or -1."""
    owners = np.full(detections, -1, np.int64)
    prices = np.zeros(detections)
    for row in range(len(choices)):
        bidder = row
        while bidder >= 0:
            best, best_value, second_value = -1, 0.0, 0.0
            for slot in range(_MAX_CANDIDATES):
                value = gains[bidder, slot] - prices[choices[bidder, slot]]
                if value > best_value:
                    best, best_value, second_value = choices[bidder, slot], value, best_value
                elif value > second_value:
                    second_value = value
            if best < 0:
                break
            prices[best] += best_value - second_value + _BID_STEP
            owners[best], bidder = bidder, owners[best]
    return owners


@njit(cache=True, nogil=True)
def _update(state: NDArray[np.float64], frame: int, x: float, y: float) -> None:
    elapsed, hits = frame - state[_LAST_FRAME], state[_HITS] + 1
    error_x = x - state[_X] - state[_VX] * elapsed
    error_y = y - state[_Y] - state[_VY] * elapsed
    # A young track takes the gains of a straight-line fit to all that it has seen.
    alpha = max(1 - (1 - _ALPHA) ** elapsed, (4 * hits - 2) / (hits * (hits + 1)))
    beta = max(min(_BETA * elapsed, 0.6), 6 / (hits * (hits + 1)))
    state[_X], state[_Y] = x - (1 - alpha) * error_x, y - (1 - alpha) * error_y
    state[_VX] += beta * error_x / elapsed
    state[_VY] += beta * error_y / elapsed
    squared = (error_x**2 + error_y**2) / (1 + 0.3 * (elapsed - 1))
    state[_VARIANCE] += max(_VARIANCE_GAIN, 1 / hits) * (squared - state[_VARIANCE])
    state[_LAST_FRAME], state[_HITS] = frame, hits
