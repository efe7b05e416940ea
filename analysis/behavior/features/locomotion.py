"""Each step as the animal sees it: locomotion, and nLoc, which adds the pose."""

import numpy as np

from analysis.behavior.geometry.vectors import directions, lengths, rotated, unit_vectors, wrapped
from analysis.core.arrays import Floats

PARTS = ("linear", "angular", "orientation")


def locomotion(centres: Floats, headings: Floats) -> Floats:
    """(frames - 1, animals, 3), from each frame to the next; angles are from -π to π.

    Linear is the step's length, negative when it goes backwards. Angular is the angle from the heading
    to the step. Orientation is the change of heading.
    """
    steps = np.diff(centres, axis=0)
    length = lengths(steps)
    angular = np.where(length == 0, 0, wrapped(directions(steps) - headings[:-1]))
    linear = np.where(np.abs(angular) > np.pi / 2, -length, length)
    return np.stack([linear, angular, wrapped(np.diff(headings, axis=0))], -1)


def step_vectors(moves: Floats) -> Floats:
    """Forwards and to the right."""
    return np.asarray(np.abs(moves[..., :1]) * unit_vectors(moves[..., 1]))


def advanced(centres: Floats, headings: Floats, moves: Floats) -> tuple[Floats, Floats]:
    """The inverse of `locomotion`, for one step."""
    return centres + rotated(step_vectors(moves), headings), wrapped(headings + moves[..., 2])


def body_shapes(points: Floats, centres: Floats, headings: Floats) -> Floats:
    """Nodes ahead of the centre and to its right."""
    return rotated(points - centres[:, :, None], -headings[:, :, None])


def n_loc(limbs: Floats, centres: Floats, headings: Floats) -> Floats:
    """Locomotion, then each other node's distance and angle from the centre after the step; angles to 2π."""
    shapes = body_shapes(limbs[1:], centres[1:], headings[1:])
    polar = np.stack([lengths(shapes), directions(shapes) % (2 * np.pi)], -1)
    moves = locomotion(centres, headings)
    moves[..., 1:] %= 2 * np.pi
    return np.concatenate([moves, polar.reshape(*moves.shape[:2], 2 * limbs.shape[2])], -1)
