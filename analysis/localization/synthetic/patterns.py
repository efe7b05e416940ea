"""Drawing each Atlas pattern into a cell. Lengths are in pixels of 0.32 µm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import Array

Random = np.random.Generator

_SUBPIXEL_BITS = 3


def blur(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image.astype(np.float32, copy=False), (0, 0), sigma)


def spread(rng: Random, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(low * (high / low) ** rng.random())


@dataclass(frozen=True)
class ReferenceCell:
    """One cell's reference channels, with a mean near 1 where each belongs, and its masks."""

    dna: Array
    tubules: Array
    er: Array
    nucleus: NDArray[np.bool_]
    body: NDArray[np.bool_]

    @cached_property
    def beyond(self) -> Array:
        """The distance from the nucleus's outline; negative inside."""
        inside, outside = (
            cv2.distanceTransform(m.view(np.uint8), cv2.DIST_L2, 5) for m in (self.nucleus, ~self.nucleus)
        )
        return np.asarray(np.where(self.nucleus, 0.5 - inside, outside - 0.5), np.float32)

    @cached_property
    def depth(self) -> Array:
        return np.minimum(cv2.distanceTransform(self.body.view(np.uint8), cv2.DIST_L2, 5), 100)

    @cached_property
    def nuclear(self) -> Array:
        return blur(self.nucleus, 0.9)

    @cached_property
    def thickness(self) -> Array:
        """How much cytoplasm lies at each place."""
        amount = (
            blur(np.sqrt(self.er) + 0.5 * np.sqrt(self.tubules), 2.5)
            * (1 - self.nuclear)
            * blur(self.body, 1)
        )
        return np.asarray(amount / amount[self.body & ~self.nucleus].mean())

    @cached_property
    def holes(self) -> Array:
        """Where the DNA is thin, as it is in nucleoli."""
        around = blur(self.dna * self.nucleus, 8) / (blur(self.nucleus, 8) + 1e-3)
        return np.asarray((1 - blur(self.dna, 1.6) / (around + 1e-3)) * np.clip(-self.beyond / 3 - 0.8, 0, 1))

    @cached_property
    def centre(self) -> Array:
        return np.asarray(np.argwhere(self.nucleus).mean(0)[::-1])


class Painter:
    def __init__(self, host: ReferenceCell, rng: Random, graininess: float = 1) -> None:
        self.host, self.rng, self.graininess = host, rng, graininess
        self.dna, self.tubules = host.dna, host.tubules  # a spindle changes them

    def paint(self, patterns: Sequence[str], clean: bool = False) -> Array:
        """The protein channel: the patterns, over unspecific staining, as a noisy microscope sees it."""
        rng, host = self.rng, self.host
        light = np.zeros(host.body.shape, np.float32)
        for index, name in enumerate(patterns):
            light += DRAWINGS[name](self) * (spread(rng, 0.5, 1.3) if index else 1)
        is_negative = "negative" in patterns
        haze = spread(rng, 0.02, 0.06 if clean else 0.45)
        light += haze * self.grain(0.7) * (host.thickness + host.nuclear * spread(rng, 0.35, 2.2))
        if not clean and rng.random() < 0.5:
            light += self.dots(host.body, int(spread(rng, 2, 80)), 0.6, 0.5) * haze * spread(rng, 0.7, 3)
        light = blur(light, spread(rng, 0.4, 1.1) if clean or rng.random() < 0.88 else rng.uniform(1.1, 2.2))
        photons = spread(rng, 0.1, 1.5) / haze if is_negative else 80 if clean else spread(rng, 2.5, 250)
        counts = np.zeros_like(light)
        counts[host.body] = rng.poisson(light[host.body] * photons)
        counts = blur(counts, 0.55) if rng.random() < 0.4 else counts
        return np.asarray(np.minimum(counts / photons, spread(rng, 2, 12)), np.float32)

    def noise(self, sigma: float) -> Array:
        """Smooth, with a mean of 0 and a spread of 1."""
        rows, columns = self.host.body.shape
        step = max(1, int(sigma))
        coarse = blur(
            self.rng.standard_normal((rows // step + 2, columns // step + 2), np.float32), sigma / step
        )
        return np.asarray(cv2.resize(coarse / coarse.std(), (columns, rows), interpolation=cv2.INTER_CUBIC))

    def grain(self, strength: float) -> Array:
        amount = self.rng.uniform(0.1, 1) * strength * self.graininess
        return np.asarray(np.exp(amount * self.noise(self.rng.uniform(0.5, 1.2)) - amount**2 / 2))

    def places(self, weights: Array, count: int | np.integer[Any]) -> Array:
        """(x, y), drawn in proportion to the weights."""
        totals = np.cumsum(np.maximum(weights, 0) + 1e-9 * self.host.body, dtype=np.float64)
        y, x = np.divmod(np.searchsorted(totals, self.rng.random(count) * totals[-1]), weights.shape[1])
        return np.column_stack([x, y])

    def dots(self, weights: Array, count: int | np.integer[Any], sigma: float, variety: float = 0.4) -> Array:
        image = np.zeros(weights.shape, np.float32)
        x, y = self.places(weights, count).T
        image[y, x] = self.rng.lognormal(0, variety, count)
        return np.asarray(blur(image, sigma) * np.float32(2 * np.pi * sigma**2))

    def near(self, point: Array, reach: float) -> Array:
        rows, columns = self.host.body.shape
        down, across = (
            np.exp(-0.5 * ((np.arange(n) - at) / reach) ** 2)
            for n, at in ((rows, point[1]), (columns, point[0]))
        )
        return np.asarray(np.outer(down, across), np.float32)

    def beside_nucleus(self, distance: float) -> Array:
        """A place where the tubules gather, as they do round the centrosome."""
        ring = np.exp(-(((self.host.beyond - distance) / 3) ** 2)) * self.host.body
        return np.asarray(self.places(ring * (blur(self.host.tubules, 4) + 0.2) ** 2, 1)[0])

    def lines(
        self, starts: Array, angles: Array, length: float, wander: float, turn: Array | float = 0
    ) -> Array:
        count, rng = len(starts), self.rng
        headings = angles[:, None] + np.cumsum(
            rng.normal(0, wander, (count, 9)) + np.reshape(turn, (-1, 1)), 1
        )
        steps = (
            np.dstack([np.cos(headings), np.sin(headings)])
            * rng.lognormal(0, 0.5, (count, 1, 1))
            * length
            / 9
        )
        paths = np.cumsum(steps, axis=1)
        points = ((paths - paths[:, 4:5] + starts[:, None]) * 2**_SUBPIXEL_BITS).astype(np.int32)
        image = np.zeros(self.host.body.shape, np.float32)
        for part, brightness in enumerate((0.4, 0.7, 1.1)):
            layer = np.zeros(image.shape, np.uint8)
            cv2.polylines(layer, list(points[part::3]), False, 255, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
            image += layer * np.float32(brightness / 255)
        return np.asarray(image * self.host.body)

    def outward(self, points: Array) -> Array:
        return np.asarray(np.arctan2(*(points - self.host.centre).T[::-1]))

    def off_nucleus(self) -> Array:
        return np.asarray(1 - self.host.nuclear * self.rng.uniform(0.6, 1))

    @cached_property
    def nucleoli(self) -> Array:
        holes = self.host.holes + 0.01 * self.noise(3) * (self.host.beyond < -4)
        level = np.quantile(holes[self.host.nucleus], 1 - self.rng.uniform(0.04, 0.17))
        found = blur((holes > level) & self.host.nucleus, 1.5) > 0.5
        return blur(found if found.any() else self.dots(self.host.beyond < -5, 2, 3) > 0.5, 0.9)


def _nucleoplasm(p: Painter) -> Array:
    like_dna = p.rng.uniform(0, 0.9)
    texture = (1 - like_dna + like_dna * blur(p.host.dna, 0.9)) * (
        1 - p.nucleoli * min(1, p.rng.uniform(0, 1.3))
    )
    return np.asarray(1.4 * p.host.nuclear * texture * p.grain(0.55))


def _nuclear_membrane(p: Painter) -> Array:
    rim = np.exp(-0.5 * ((p.host.beyond - p.rng.uniform(-1.8, 0.5)) / p.rng.uniform(0.6, 1.4)) ** 2)
    folds = (
        p.lines(p.places(p.host.nucleus, 3), p.rng.uniform(0, 7, 3), 12, 0.3)
        * p.host.nuclear
        * p.rng.random()
    )
    return np.asarray(
        (1.4 * rim * np.exp(0.25 * p.noise(6)) + p.host.nuclear * p.rng.uniform(0.1, 0.9) + folds)
        * p.grain(0.45)
    )


def _nucleoli(p: Painter) -> Array:
    hollow = np.clip(blur(p.nucleoli, 1.8) * 2 - 1, 0, 1) * p.rng.uniform(0.4, 1) * (p.rng.random() < 0.25)
    return np.asarray(spread(p.rng, 1.2, 3.5) * p.nucleoli * (1 - hollow) * p.grain(0.3))


def _fibrillar_center(p: Painter) -> Array:
    dots = p.dots(p.nucleoli**3, p.rng.integers(4, 22), p.rng.uniform(0.6, 1.1))
    return np.asarray(spread(p.rng, 1.3, 4) * (dots + p.nucleoli * p.rng.uniform(0, 0.2)))


def _speckles(p: Painter) -> Array:
    free = p.host.nuclear * (1 - p.nucleoli)
    patches = np.clip(p.noise(p.rng.uniform(1.1, 1.9)) - p.rng.uniform(0.3, 0.9), 0, 1.3) * (
        p.host.beyond < -2
    )
    return np.asarray(free * (2.4 * patches + p.rng.uniform(0.15, 0.9)) * p.grain(0.3))


def _nuclear_bodies(p: Painter) -> Array:
    dots = p.dots(
        (p.host.beyond < -2) * (1 - p.nucleoli), int(spread(p.rng, 1.5, 22)), spread(p.rng, 0.6, 1.5)
    )
    return np.asarray(spread(p.rng, 2, 6) * dots + p.host.nuclear * p.rng.uniform(0, 0.4))


def _reticulum(p: Painter) -> Array:
    return np.asarray(blur(p.host.er, p.rng.uniform(0.5, 0.9)) ** p.rng.uniform(0.9, 1.4) * p.grain(0.45))


def _golgi(p: Painter) -> Array:
    reach = spread(p.rng, 4, 17)
    region = p.near(p.beside_nucleus(p.rng.uniform(0, 8)), reach) * np.exp(-((p.host.beyond / 16) ** 2))
    starts = p.places(
        region**1.5 * p.off_nucleus() ** 2 * p.host.body, int(reach * spread(p.rng, 0.7, 2.5)) + 2
    )
    ribbons = p.lines(
        starts, p.outward(starts) + p.rng.normal(1.57, 0.8, len(starts)), spread(p.rng, 2.5, 9), 0.5
    )
    stacks = (
        blur(ribbons, p.rng.uniform(0.6, 1.3)) * p.grain(0.5)
        + 0.1 * region * p.rng.random() * p.off_nucleus()
    )
    return np.asarray(stacks * spread(p.rng, 2, 6))


def _intermediate_filaments(p: Painter) -> Array:
    weights = p.host.thickness * np.exp(
        p.rng.uniform(0.2, 1.2) * p.noise(14) - p.host.beyond / spread(p.rng, 10, 80)
    )
    starts = p.places(weights, int(spread(p.rng, 25, 220)))
    turn = 3.5 / (np.hypot(*(starts - p.host.centre).T) + 10) * p.rng.random()
    angles = p.outward(starts) + p.rng.normal(1.2, p.rng.uniform(0.2, 0.9), len(starts))
    lines = p.lines(starts, angles, spread(p.rng, 20, 50), p.rng.uniform(0.1, 0.35), turn)
    lines = (lines + blur(lines, 3) * p.rng.uniform(0, 2)) * np.sqrt(weights / weights.max() + 0.03)
    return np.asarray(2.2 * lines * p.off_nucleus() * p.grain(0.3))


def _actin(p: Painter) -> Array:
    rng, host = p.rng, p.host
    if rng.random() < 0.3:  # focal adhesions
        starts = p.places(host.body * np.exp(-host.depth / spread(rng, 3, 12)), rng.integers(10, 60))
        return np.asarray(
            spread(rng, 2, 5) * blur(p.lines(starts, p.outward(starts), spread(rng, 3, 8), 0.03), 0.8)
        )
    starts = p.places(host.body * (0.2 + np.exp(-host.depth / 8)), int(spread(rng, 8, 70)))
    along = np.linalg.eigh(np.cov(np.argwhere(host.body).T))[1][:, -1]
    angles = (
        np.arctan2(*along)
        + rng.normal(0, spread(rng, 0.05, 0.5), len(starts))
        + (rng.random(len(starts)) < 0.2)
    )
    fibres = p.lines(starts, angles, spread(rng, 30, 90), 0.015)
    return np.asarray(
        (1.5 * fibres + _outline(p) * rng.uniform(0, 0.7)) * p.grain(0.4) * np.exp(0.3 * p.noise(9))
    )


def _microtubules(p: Painter) -> Array:
    return np.asarray(p.host.tubules ** p.rng.uniform(0.9, 1.3) * p.grain(0.5) * np.exp(0.2 * p.noise(10)))


def _spindle(p: Painter) -> Array:
    """The nucleus gives way to a plate of chromosomes between two poles."""
    rng, centre = p.rng, p.host.centre
    axis = np.array([np.cos(turn := rng.uniform(0, 7)), np.sin(turn)])
    plate = centre + rng.uniform(-17, 17, (40, 1)) * axis[::-1] * (1, -1) + rng.normal(0, 3, (40, 1)) * axis
    fibres, reach = np.zeros(p.host.body.shape, np.uint8), rng.uniform(14, 24)
    for end, pole in zip(plate, centre + reach * rng.choice([-1, 1], (40, 1)) * axis, strict=True):
        cv2.line(fibres, end.astype(int), pole.astype(int), int(rng.integers(80, 255)), 1, cv2.LINE_AA)
    poles = p.near(centre + reach * axis, 7) + p.near(centre - reach * axis, 7)
    spindle = blur(fibres, 0.9) / 255 * (0.5 + poles)
    p.dna = 3 * blur(p.lines(plate, rng.uniform(0, 7, 40), 10, 0.3), 1.6)
    p.tubules = 5 * spindle + 0.5 * blur(p.host.thickness + p.host.nuclear, 3) * p.grain(0.2)
    return np.asarray(3 * spindle * (rng.random() + poles) * p.grain(0.4))


def _outline(p: Painter) -> Array:
    edge = np.exp(-0.5 * ((p.host.depth - p.rng.uniform(1, 3.5)) / p.rng.uniform(0.7, 2.2)) ** 2)
    return np.asarray(edge * p.host.body * np.exp(p.rng.uniform(0.3, 1) * p.noise(7) - 0.3))


def _centrosome(p: Painter) -> Array:
    rng, point = p.rng, p.beside_nucleus(p.rng.uniform(-3, 9))
    if rng.random() < 0.3:  # satellites
        return np.asarray(
            spread(rng, 1.5, 4) * p.dots(p.near(point, rng.uniform(2, 6)), rng.integers(5, 25), 0.7)
        )
    pair = p.near(point, spread(rng, 0.7, 1.5)) + rng.random() * p.near(point + rng.normal(0, 2.2, 2), 0.8)
    return np.asarray(spread(rng, 2.5, 8) * pair)


def _plasma_membrane(p: Painter) -> Array:
    if p.rng.random() < 0.25:  # junctions
        return np.asarray(2 * _outline(p) * np.clip(p.noise(14) + 0.5, 0, 1) * p.grain(0.8))
    sheet = blur(p.host.body, 1) * np.exp(p.rng.uniform(0.05, 0.3) * p.noise(spread(p.rng, 2, 10)))
    sheet *= (1 - p.host.nuclear * p.rng.uniform(0, 0.5)) * p.rng.uniform(0.25, 1)
    return np.asarray((sheet + _outline(p) * p.rng.uniform(0.1, 1.2)) * p.grain(0.5))


def _mitochondria(p: Painter) -> Array:
    rng, host = p.rng, p.host
    weights = host.thickness * np.exp(rng.uniform(0.3, 1) * p.noise(10) - host.beyond / spread(rng, 9, 45))
    length = spread(rng, 3, 18)
    starts = p.places(
        weights, int(spread(rng, 0.05, 0.2) * np.count_nonzero(host.body & ~host.nucleus) / length) + 8
    )
    angles = p.outward(starts) + rng.normal(0, 0.7, len(starts)) + 1.57 * (host.beyond[*starts.T[::-1]] < 7)
    tubes = blur(p.lines(starts, angles, length, rng.uniform(0.15, 0.45)), rng.uniform(0.5, 1))
    return np.asarray(2.6 * tubes * p.off_nucleus() * p.grain(0.7))


def _aggresome(p: Painter) -> Array:
    point = p.beside_nucleus(p.rng.uniform(2, 9))
    lump = blur(p.near(point, spread(p.rng, 2.2, 6)) + 0.08 * p.noise(2) > 0.55, p.rng.uniform(0.7, 2))
    return np.asarray(spread(p.rng, 2, 6) * lump * p.grain(0.3))


def _cytosol(p: Painter) -> Array:
    fill = p.host.thickness ** p.rng.uniform(0.5, 1.5) * np.exp(
        p.rng.uniform(0, 0.2) * p.noise(p.rng.uniform(1.5, 5))
    )
    return np.asarray((fill + p.host.nuclear * p.rng.uniform(0, 0.5)) * p.grain(0.7))


def _vesicles(p: Painter) -> Array:
    weights = p.host.thickness * np.exp(p.rng.random() * p.noise(12) - p.host.beyond / spread(p.rng, 10, 150))
    count = int(spread(p.rng, 8, 170))
    dots = p.dots(weights, count, spread(p.rng, 0.55, 1.1), 0.5) + p.dots(
        weights, count // 8, spread(p.rng, 0.9, 1.8)
    )
    return np.asarray(spread(p.rng, 1.5, 4) * dots)


DRAWINGS: dict[str, Callable[[Painter], Array]] = {
    "nucleoplasm": _nucleoplasm,
    "nuclear_membrane": _nuclear_membrane,
    "nucleoli": _nucleoli,
    "nucleoli_fibrillar_center": _fibrillar_center,
    "nuclear_speckles": _speckles,
    "nuclear_bodies": _nuclear_bodies,
    "endoplasmic_reticulum": _reticulum,
    "golgi_apparatus": _golgi,
    "intermediate_filaments": _intermediate_filaments,
    "actin_filaments": _actin,
    "microtubules": _microtubules,
    "mitotic_spindle": _spindle,
    "centrosome": _centrosome,
    "plasma_membrane": _plasma_membrane,
    "mitochondria": _mitochondria,
    "aggresome": _aggresome,
    "cytosol": _cytosol,
    "vesicles": _vesicles,
    "negative": lambda painter: np.zeros_like(painter.host.nuclear),
}
