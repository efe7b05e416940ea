"""From crops to what a network takes: turned copies, with each stain over its mean in the cell."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.core.arrays import Array
from analysis.localization.features.crops import CROP_PX, NUCLEUS, PROTEIN, REGIONS

CELL_INPUT_PX = 80  # the middle of a crop, which holds nearly all of most cells


def rotated(crops: Array, rotations: int) -> NDArray[np.float32]:
    """(crops × rotations, 5, side, side), by quarter turns."""
    angles = np.tile(np.arange(rotations) * np.pi / 2, len(crops))
    out = np.empty((len(angles), REGIONS + 1, _side(crops), _side(crops)), np.float32)
    levels = _levels(crops).repeat(rotations, axis=0)
    _sample(np.asarray(crops), _moves(angles), levels, out.transpose(0, 2, 3, 1))
    return out


def augmented(crops: Array, rng: np.random.Generator) -> NDArray[np.float32]:
    """Turned by any angle, mirrored, zoomed and shifted, with other contrast. Channels last in memory."""
    count = len(crops)
    moves = _moves(rng.uniform(0, 2 * np.pi, count)) * np.exp(rng.uniform(-0.2, 0.2, (count, 1, 1)))
    moves[:, :, 0] *= rng.choice([-1, 1], (count, 1))
    moves[:, :, 2] = rng.uniform(-3, 3, (count, 2))
    levels = _levels(crops)
    levels[:, PROTEIN] **= np.exp(rng.uniform(-0.2, 0.25, (count, 1)))
    levels[:, :REGIONS] *= rng.uniform(0.85, 1.15, (count, REGIONS, 1))
    out = np.empty((count, _side(crops), _side(crops), REGIONS + 1), np.float32)
    _sample(np.asarray(crops), moves, levels, out)
    return out.transpose(0, 3, 1, 2)


def _side(crops: Array) -> int:
    return CELL_INPUT_PX if crops.shape[1] == CROP_PX else int(crops.shape[1])


def _moves(angles: Array) -> Array:
    cos, sin, none = np.cos(angles), np.sin(angles), np.zeros(len(angles))
    return np.column_stack([cos, -sin, none, sin, cos, none]).reshape(-1, 2, 3)


def _levels(crops: Array) -> Array:
    """(crops, 5, 256): the value that each byte stands for."""
    sums = _sums(np.asarray(crops))
    factors = sums[:, REGIONS:] / np.maximum(sums, 4 * sums[:, REGIONS:] + 1)
    factors[:, NUCLEUS] *= 0.4  # a nucleus fills little of its cell
    factors[:, REGIONS] = 2 / 255
    return np.asarray(factors[..., None] * np.arange(256), np.float32)


@njit(cache=True, nogil=True)
def _sums(crops: Array) -> Array:
    """Each stain's sum, and then the cell's area."""
    sums = np.zeros((len(crops), REGIONS + 1), np.int64)
    for index in range(len(crops)):
        for row in crops[index]:
            for x in range(len(row)):
                if row[x, REGIONS]:
                    sums[index, REGIONS] += 1
                    for stain in range(REGIONS):
                        sums[index, stain] += row[x, stain]
    return sums


@njit(cache=True, nogil=True)
def _sample(crops: Array, moves: Array, levels: Array, out: Array) -> None:
    """Takes the nearest pixel: interpolating would smooth away noise that the network meets in use."""
    side, middle = crops.shape[1], (out.shape[1] - 1) / 2
    for index in range(len(out)):
        crop, move, level = crops[index * len(crops) // len(out)], moves[index], levels[index]
        for y in range(out.shape[1]):
            left = move[0, 1] * (y - middle) - move[0, 0] * middle + move[0, 2] + side / 2
            top = move[1, 1] * (y - middle) - move[1, 0] * middle + move[1, 2] + side / 2
            for x in range(out.shape[2]):
                column, row = left + move[0, 0] * x, top + move[1, 0] * x
                inside = 0 <= column < side and 0 <= row < side
                for plane in range(REGIONS + 1):
                    out[index, y, x, plane] = (
                        level[plane, crop[int(row), int(column), plane]] if inside else 0
                    )
