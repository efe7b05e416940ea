"""Cells and debris, drawn as the phase delay (radians) that they give to light."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.core.arrays import Singles

Plane = Singles
HEAD_LENGTH_PX = 10.0  # at scale 1, which is about 0.5 µm a pixel
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Sperm:
    length: float  # of the head, px
    width: float
    delay: float
    tail_length: float
    tail_delay: float
    bend: float  # of the whole tail, radians
    wave: float
    taper: float
    vacuole: float
    droplet: bool

    @classmethod
    def random(cls, rng: np.random.Generator, scale: float) -> "Sperm":
        length = HEAD_LENGTH_PX * scale * rng.lognormal(0.12, 0.11)
        coiled = rng.random() < 0.07
        return cls(
            length=length,
            width=length * rng.uniform(0.42, 0.8),
            delay=rng.uniform(2.3, 3.6),
            tail_length=scale * rng.uniform(45, 100),
            tail_delay=rng.uniform(0.12, 0.5),
            bend=rng.normal(0, 12 if coiled else 0.9),
            wave=rng.uniform(0, 0.7),
            taper=rng.uniform(0.1, 0.8),
            vacuole=rng.uniform(-1.2, 0.6),
            droplet=rng.random() < 0.12,
        )

    def draw(self, plane: Plane, x: float, y: float, heading: float, beat: float) -> None:
        self.draw_tail(plane, x, y, heading, beat)
        add_lens(plane, x, y, self.length / 2, self.width / 2, heading, self.delay, taper=self.taper)
        ahead, small = 0.15 * self.length, 0.17 * self.length
        add_lens(
            plane,
            x + ahead * np.cos(heading + 0.7),
            y + ahead * np.sin(heading + 0.7),
            small,
            small,
            0,
            self.vacuole,
        )
        if self.droplet:
            back, radius = 0.8 * self.length, 0.22 * self.length
            add_lens(plane, x - back * np.cos(heading), y - back * np.sin(heading), radius, radius, 0, 1.2)

    def draw_tail(self, plane: Plane, x: float, y: float, heading: float, beat: float) -> None:
        along = np.linspace(0, 1, 25)
        angle = heading + np.pi + self.bend * along**1.5 + self.wave * along**0.5 * np.sin(8 * along - beat)
        steps = np.column_stack([np.cos(angle), np.sin(angle)]) * self.tail_length / len(along)
        neck = np.array([x, y]) - 0.4 * self.length * np.array([np.cos(heading), np.sin(heading)])
        points = np.vstack([neck, neck + np.cumsum(steps, axis=0)])
        fixed = np.round(points * 2**_SUBPIXEL_BITS).astype(np.int32)
        ink = np.zeros(plane.shape, np.uint8)  # OpenCV smooths lines only in 8 bits
        for end, shade in ((26, 45), (17, 80), (9, 125), (4, 255)):
            cv2.polylines(ink, [fixed[:end]], False, shade, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        plane += ink * np.float32(self.tail_delay * self.length / HEAD_LENGTH_PX / 100)


def add_lens(
    plane: Plane, x: float, y: float, a: float, b: float, angle: float, delay: float, taper: float = 0.0
) -> None:
    """Add an ellipsoid with half-axes `a` and `b`, thinner at the front by `taper`."""
    reach = max(a, b) + 2
    top, left = max(int(y - reach), 0), max(int(x - reach), 0)
    window = plane[top : max(int(y + reach) + 1, 0), left : max(int(x + reach) + 1, 0)]
    down, across = np.arange(window.shape[0])[:, None] + top - y, np.arange(window.shape[1]) + left - x
    u = (across * np.cos(angle) + down * np.sin(angle)) / (a + 0.3)
    v = (down * np.cos(angle) - across * np.sin(angle)) / (b + 0.3)
    window += delay * np.clip(1 - u * u - v * v, 0, None) ** 0.7 * (1 - taper * u)


def add_debris(plane: Plane, rng: np.random.Generator, x: float, y: float, scale: float) -> None:
    kind, angle = rng.random(), rng.uniform(0, np.pi)
    if kind < 0.56:  # speck
        radius = scale * rng.uniform(0.7, 2.3)
        add_lens(plane, x, y, radius * rng.uniform(1, 1.25), radius, angle, rng.uniform(0.3, 3.0))
    elif kind < 0.63:  # vesicle, as dense as a head but smaller
        radius = scale * rng.uniform(1.8, 3.0)
        add_lens(plane, x, y, radius * rng.uniform(1, 1.15), radius, angle, rng.uniform(2.2, 4.2))
    elif kind < 0.70:  # dense lump
        for _ in range(rng.integers(2, 4)):
            dx, dy = rng.normal(0, 2.4 * scale, 2)
            radius, turn = scale * rng.uniform(2.2, 4.5), rng.uniform(0, np.pi)
            add_lens(plane, x + dx, y + dy, radius * rng.uniform(1, 1.7), radius, turn, rng.uniform(1.5, 4))
    elif kind < 0.78:  # droplet, as large as a head but round
        radius = scale * rng.uniform(2.5, 7)
        delay = rng.uniform(0.4, 1.3) if rng.random() < 0.6 else rng.uniform(4.5, 8)
        add_lens(plane, x, y, radius * rng.uniform(1, 1.1), radius, angle, delay)
    elif kind < 0.87:  # clump
        for _ in range(rng.integers(2, 7)):
            dx, dy = rng.normal(0, 3.2 * scale, 2)
            radius = scale * rng.uniform(1, 3)
            add_lens(plane, x + dx, y + dy, radius, radius, 0, rng.uniform(0.5, 2.0))
    elif kind < 0.96:  # round cell, with granules
        radius = scale * rng.uniform(5.5, 15)
        add_lens(plane, x, y, radius * rng.uniform(1, 1.3), radius, angle, rng.lognormal(0.5, 0.5))
        for _ in range(rng.integers(0, 2 * int(radius))):
            dx, dy = rng.normal(0, radius / 2.3, 2)
            grain = scale * rng.uniform(1, 2.6)
            add_lens(plane, x + dx, y + dy, grain, grain, 0, rng.uniform(-0.7, 1.3))
    elif kind < 0.98:  # fibre
        add_lens(
            plane, x, y, scale * rng.uniform(6, 25), scale * rng.uniform(0.7, 2), angle, rng.uniform(0.4, 2)
        )
    else:  # pinhead
        Sperm.random(rng, scale).draw_tail(plane, x, y, 2 * angle, 0)
        add_lens(plane, x, y, 2 * scale, 1.3 * scale, 2 * angle, rng.uniform(0.5, 1.5))
