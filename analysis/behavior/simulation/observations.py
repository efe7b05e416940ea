"""What a model knows of an animal at one moment. Recordings and simulations go through the same code.

Every angle enters as a vector, so that nothing jumps where a circle closes.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numba import njit

from analysis.behavior.features.locomotion import step_vectors
from analysis.behavior.geometry.ray_casts import (
    AGENT_RAYS,
    WALL_RAYS,
    agent_rays,
    nearest_wall,
    neighbours,
    wall_rays,
)
from analysis.behavior.inputs.arena import Arena
from analysis.core.arrays import Floats, Integers, Singles

GROUPS = ("walls", "neighbours", "pose", "identity")  # a model is trained to do without any of these
BASELINE_INPUTS = ("Own last step", "Own last turn", "Wall rays", "Agent rays")  # the published method's
_NEAREST = 2
_OWN, _WALL, _OTHER, _CROWD = 8, 8, 14, 3
NEAR = _OWN + _WALL + _NEAREST * _OTHER + _CROWD  # the first inputs: all but rays and poses


@dataclass(frozen=True)
class State:
    """Arrays of (moments, animals, ...), where a moment is a frame or one of several simulated groups."""

    centres: Floats
    headings: Floats
    moves: Floats  # the locomotion that led here
    shapes: Floats  # (..., limbs, 2), see `body_shapes`
    reshaping: Floats  # their change in that step

    def at(self, moments: Integers) -> Self:
        return type(self)(*(getattr(self, part.name)[moments] for part in fields(self)))


@dataclass(frozen=True)
class Scales:
    body: float
    step: float
    turn: float


def layout(limbs: int) -> list[tuple[str, str, int]]:
    """Each input's title, group and width, in order."""
    return [
        ("Own last step", "motion", _OWN - 2),
        ("Own last turn", "motion", 2),
        ("Nearest wall", "walls", _WALL),
        ("Nearest neighbour", "neighbours", _OTHER),
        ("Second neighbour", "neighbours", _OTHER),
        ("The group's middle", "neighbours", _CROWD),
        ("Wall rays", "walls", WALL_RAYS),
        ("Agent rays", "neighbours", AGENT_RAYS),
        ("Own pose (nLoc)", "pose", 2 * limbs),
        ("Change of pose", "pose", 2 * limbs),
        ("Neighbour's pose (nView)", "pose", 2 * limbs),
    ]


def observe(state: State, arena: Arena, scales: Scales) -> Singles:
    """NaN where unknown."""
    centres, headings = state.centres, state.headings
    others = neighbours(centres, _NEAREST)[0]
    wall, outwards = nearest_wall(centres, arena.corners)
    near, viewed = _describe(
        centres,
        headings,
        state.moves,
        step_vectors(state.moves),
        state.shapes,
        others,
        wall,
        outwards,
        (scales.body, scales.step, scales.turn),
    )
    to_walls = (1 - wall_rays(centres, headings, arena.corners, arena.chord)) * np.float32(
        arena.chord / scales.body
    )
    to_others = agent_rays(centres, headings, arena.chord)
    flat = (*headings.shape, -1)
    parts = [
        near,
        1 / (1 + to_walls / 2),
        to_others,
        state.shapes.reshape(flat),
        state.reshaping.reshape(flat),
    ]
    return np.concatenate([*parts, viewed], -1, dtype=np.float32)


@njit(cache=True, nogil=True, error_model="numpy")
def _describe(
    centres: Floats,
    headings: Floats,
    moves: Floats,
    steps: Floats,
    shapes: Floats,
    others: Integers,
    wall: Floats,
    outwards: Floats,
    scales: tuple[float, float, float],
) -> tuple[Singles, Singles]:
    """Complex numbers are vectors in the animal's own frame: ahead, and to the right."""
    body, step, turn = scales
    moments, animals, limbs = shapes.shape[:3]
    near = np.full((moments, animals, NEAR), np.nan, np.float32)
    viewed = np.full((moments, animals, 2 * limbs), np.nan, np.float32)
    for m in range(moments):
        places, facing = centres[m, :, 0] + 1j * centres[m, :, 1], np.exp(1j * headings[m])
        velocities = (steps[m, :, 0] + 1j * steps[m, :, 1]) * np.exp(-1j * moves[m, :, 2]) / step
        middle = np.nanmean(centres[m, :, 0]) + 1j * np.nanmean(centres[m, :, 1])
        for a in range(animals):
            row, inward, v = near[m, a], np.conj(facing[a]), velocities[a]
            speed, turned = abs(v), moves[m, a, 2] / turn
            row[0], row[1], row[2], row[3] = v.real, v.imag, np.log(speed + 0.03), speed
            row[4], row[5] = v.real / (speed + 0.03), v.imag / (speed + 0.03)
            row[6], row[7] = np.arcsinh(turned), np.log(abs(turned) + 0.05)
            out, gap = (outwards[m, a, 0] + 1j * outwards[m, a, 1]) * inward, max(wall[m, a], 0) / body
            close, closing = 1 / (1 + 2 * gap), (v * np.conj(out)).real
            row[8], row[9], row[10], row[11] = out.real, out.imag, close * out.real, close * out.imag
            row[12], row[13], row[14] = np.log(gap + 0.03), close * closing, closing
            row[15] = np.tanh(closing * step / body * 10 / (gap + 0.03))  # high some ten steps from impact
            for rank in range(_NEAREST):
                b = others[m, a, rank]
                if b < 0:
                    continue
                offset, aligned = (places[b] - places[a]) * inward / body, facing[b] * inward
                distance, at = abs(offset), _OWN + _WALL + rank * _OTHER
                towards, close, theirs = (
                    offset * (1 / (distance + 0.01)),
                    1 / (1 + distance),
                    velocities[b] * aligned,
                )
                for n, z in enumerate((towards, close * towards, aligned, close * aligned, theirs)):
                    row[at + 2 * n], row[at + 2 * n + 1] = z.real, z.imag
                row[at + 10], row[at + 11] = np.log(distance + 0.1), close
                row[at + 12], row[at + 13] = (
                    ((theirs - v) * np.conj(towards)).real,
                    (v * np.conj(towards)).imag,
                )
                for limb in range(limbs if rank == 0 else 0):
                    node = close * aligned * (shapes[m, b, limb, 0] + 1j * shapes[m, b, limb, 1])
                    viewed[m, a, 2 * limb], viewed[m, a, 2 * limb + 1] = node.real, node.imag
            offset = (middle - places[a]) * inward / body
            row[-3], row[-2] = offset.real / (abs(offset) + 1), offset.imag / (abs(offset) + 1)
            row[-1] = np.log(abs(offset) + 0.1)
    return near, viewed
