"""What an animal could observe: wall rays, agent rays, the nearest wall, its neighbours and nView."""

import numpy as np
from numba import njit

from analysis.behavior.geometry.vectors import directions, lengths
from analysis.core.arrays import Floats, Integers, Singles

WALL_RAYS, WALL_FIELD = 15, np.pi
AGENT_RAYS, AGENT_FIELD = 21, np.radians(300)
_BLOCK = 256


def wall_rays(centres: Floats, headings: Floats, corners: Floats, reach: float) -> Singles:
    """1 - distance / reach to the first wall along each ray, from the animal's left to its right."""
    places = np.ascontiguousarray(centres).reshape(-1, 2)
    rays: Singles = _wall_rays(places, np.ascontiguousarray(headings).ravel(), corners, reach)
    return rays.reshape(*headings.shape, WALL_RAYS)


def agent_rays(centres: Floats, headings: Floats, reach: float) -> Singles:
    """1 - distance / reach to the nearest other animal in each sector, or 0. Takes (frames, animals)."""
    rays: Singles = _agent_rays(np.ascontiguousarray(centres), np.ascontiguousarray(headings), reach)
    return rays


def nearest_wall(centres: Floats, corners: Floats) -> tuple[Floats, Floats]:
    """The distance to a polygon's edge, negative outside it, and the outward unit vector through it."""
    found = _nearest_wall(np.ascontiguousarray(centres).reshape(-1, 2), corners)
    return found[:, 0].reshape(centres.shape[:-1]), found[:, 1:].reshape(centres.shape)


def neighbours(centres: Floats, count: int) -> tuple[Integers, Floats]:
    """The nearest others of each animal, (frames, animals, count), and how far: -1 and NaN for none."""
    found: tuple[Integers, Floats] = _neighbours(np.ascontiguousarray(centres), count)
    return found


def of_others(values: Floats, others: Integers) -> Floats:
    """Look up (frames, animals, ...) for each of `neighbours`."""
    found = values[np.arange(len(values))[:, None, None], others]
    found[others < 0] = np.nan
    return found


def n_view(points: Floats, centres: Floats, headings: Floats, others: Integers) -> Floats:
    """(frames, animals, others, nodes, 2): distance, and angle from the heading, to each node of others."""
    offsets = of_others(points, others) - centres[:, :, None, None]
    return np.stack([lengths(offsets), (directions(offsets) - headings[:, :, None, None]) % (2 * np.pi)], -1)


@njit(cache=True, nogil=True, error_model="numpy")
def _wall_rays(places: Floats, headings: Floats, corners: Floats, reach: float) -> Singles:
    """Each wall is turned into the animals' own frames. The inner loops run over animals, to vectorise."""
    rays = np.empty((len(places), WALL_RAYS), np.float32)
    angles = np.linspace(-WALL_FIELD / 2, WALL_FIELD / 2, WALL_RAYS)
    along, across = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    nearness, cos, sin = np.empty((WALL_RAYS, _BLOCK), np.float32), np.empty(_BLOCK), np.empty(_BLOCK)
    ax, ay, bx, by = [np.zeros(_BLOCK, np.float32) for _ in range(4)]
    zero, inverse = np.float32(0), np.empty(_BLOCK, np.float32)
    for start in range(0, len(places), _BLOCK):
        count = min(_BLOCK, len(places) - start)
        x, y = places[start : start + count, 0].copy(), places[start : start + count, 1].copy()
        for n in range(count):
            cos[n], sin[n] = np.cos(headings[start + n]), np.sin(headings[start + n])
        nearness[:] = 1 / reach
        for corner in range(-1, len(corners)):
            ax, ay, bx, by = bx, by, ax, ay
            corner_x, corner_y = corners[corner, 0], corners[corner, 1]
            for n in range(count):
                dx, dy = corner_x - x[n], corner_y - y[n]
                bx[n], by[n] = cos[n] * dx + sin[n] * dy, cos[n] * dy - sin[n] * dx
            for n in range(count):
                inverse[n] = np.float32(1) / (ax[n] * by[n] - ay[n] * bx[n])
            for ray in range(WALL_RAYS if corner >= 0 else 0):
                ray_x, ray_y, best = along[ray], across[ray], nearness[ray]
                for n in range(count):
                    # The ray is a sum of the wall's two ends; it hits if neither share is negative.
                    of_b = (ax[n] * ray_y - ay[n] * ray_x) * inverse[n]
                    of_a = (by[n] * ray_x - bx[n] * ray_y) * inverse[n]
                    hit = (of_a >= zero) & (of_b >= zero) & (of_a + of_b > best[n])
                    best[n] = of_a + of_b if hit else best[n]
        for n in range(count):
            unknown = np.float32(0 * (x[n] + cos[n]))
            for ray in range(WALL_RAYS):
                rays[start + n, ray] = max(zero, 1 - 1 / (nearness[ray, n] * np.float32(reach))) + unknown
    return rays


@njit(cache=True, nogil=True)
def _agent_rays(centres: Floats, headings: Floats, reach: float) -> Singles:
    rays = np.zeros((*headings.shape, AGENT_RAYS), np.float32)
    for frame in range(len(centres)):
        for a in range(centres.shape[1]):
            if np.isnan(centres[frame, a, 0] + headings[frame, a]):
                rays[frame, a] = np.nan
            for b in range(a):
                dx, dy = (
                    centres[frame, b, 0] - centres[frame, a, 0],
                    centres[frame, b, 1] - centres[frame, a, 1],
                )
                nearness, bearing = 1 - np.sqrt(dx**2 + dy**2) / reach, np.arctan2(dy, dx)
                for own, angle in (
                    (a, bearing - headings[frame, a]),
                    (b, bearing + np.pi - headings[frame, b]),
                ):
                    angle -= 2 * np.pi * np.rint(angle / (2 * np.pi))
                    if abs(angle) < AGENT_FIELD / 2:
                        sector = min(int((angle / AGENT_FIELD + 0.5) * AGENT_RAYS), AGENT_RAYS - 1)
                        rays[frame, own, sector] = max(rays[frame, own, sector], nearness)
    return rays


@njit(cache=True, nogil=True, error_model="numpy")
def _nearest_wall(places: Floats, corners: Floats) -> Floats:
    found = np.empty((len(places), 3))
    for n in range(len(places)):
        least, to_x, to_y, inside = np.inf, np.nan, np.nan, False
        for corner in range(len(corners)):
            ax, ay = corners[corner - 1, 0] - places[n, 0], corners[corner - 1, 1] - places[n, 1]
            bx, by = corners[corner, 0] - places[n, 0], corners[corner, 1] - places[n, 1]
            ex, ey = bx - ax, by - ay
            share = min(max(-(ax * ex + ay * ey) / (ex**2 + ey**2), 0.0), 1.0)
            x, y = ax + share * ex, ay + share * ey
            if x**2 + y**2 < least:
                least, to_x, to_y = x**2 + y**2, x, y
            inside ^= ((ay > 0) != (by > 0)) and ((ax * by - ay * bx > 0) == (ey > 0))
        distance = np.sqrt(to_x**2 + to_y**2) * (1 if inside else -1)
        found[n, 0], found[n, 1], found[n, 2] = distance, to_x / distance, to_y / distance
    return found


@njit(cache=True, nogil=True)
def _neighbours(centres: Floats, count: int) -> tuple[Integers, Floats]:
    frames, animals = centres.shape[:2]
    others, apart = np.full((frames, animals, count), -1), np.full((frames, animals, count), np.nan)
    for frame in range(frames):
        for a in range(animals):
            for b in range(animals):
                dx, dy = (
                    centres[frame, b, 0] - centres[frame, a, 0],
                    centres[frame, b, 1] - centres[frame, a, 1],
                )
                other, distance = b, np.sqrt(dx**2 + dy**2)
                for rank in range(count if a != b else 0):
                    if np.isfinite(distance) and not distance >= apart[frame, a, rank]:
                        others[frame, a, rank], other = other, others[frame, a, rank]
                        apart[frame, a, rank], distance = distance, apart[frame, a, rank]
    return others, apart
