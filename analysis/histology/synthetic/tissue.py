"""A synthetic picture like H&E: glands ringed by epithelium, in stroma with spindle cells and lymphocytes."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

UM_PER_PX = 0.5
SIZE = (768, 576)
_DYES = np.array([[0.62, 0.74, 0.3], [0.1, 1.0, 0.45]])  # optical density in red, green and blue
_FINE = 2  # drawn this much finer, then averaged


class Nucleus(NamedTuple):
    x: float
    y: float
    type: str
    length: float  # half-axes, in pixels
    width: float
    angle: float


def render(seed: int, size: tuple[int, int] = SIZE) -> tuple[NDArray[np.uint8], list[Nucleus]]:
    rng = np.random.default_rng(seed)
    shape = (size[1] * _FINE, size[0] * _FINE)

    def noise(across: float, down: float) -> NDArray[Any]:
        coarse = rng.standard_normal((int(shape[0] / down) + 2, int(shape[1] / across) + 2), np.float32)
        return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)

    fibres = np.clip(0.8 + 0.4 * noise(40, 5) + 0.25 * noise(9, 3) + 0.2 * noise(90, 60), 0, None)
    hematoxylin, eosin = 0.07 * fibres, 0.17 * fibres
    glands = _glands(rng, size)
    grain = noise(4, 4)
    for x, y, radius in glands:
        for share, blue, pink in ((1.0, 0.27, 0.17), (0.42, 0.01, 0.01)):
            disc = (
                cv2.circle(
                    np.zeros(shape, np.uint8), (x * _FINE, y * _FINE), int(share * radius * _FINE), 1, -1
                )
                > 0
            )
            hematoxylin[disc], eosin[disc] = blue * (1 + 0.15 * grain[disc]), pink * (1 + 0.15 * grain[disc])

    nuclei = _nuclei(rng, size, glands)
    depth, rim = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for one in nuclei:
        centre = ((one.x + 0.5) * _FINE - 0.5, (one.y + 0.5) * _FINE - 0.5)
        box = (centre, (2 * _FINE * one.length, 2 * _FINE * one.width), np.degrees(one.angle))
        amount = {"epithelial": 0.36, "spindle": 0.62, "inflammatory": 0.95}[one.type] * rng.uniform(
            0.85, 1.15
        )
        cv2.ellipse(depth, box, amount, -1)
        cv2.ellipse(rim, box, 0.2, 2)
    hematoxylin += depth * (1 + 0.26 * noise(3.5, 3.5)) + rim
    amounts: NDArray[Any] = cv2.GaussianBlur(np.dstack([hematoxylin, eosin]), (0, 0), 1.0) * rng.uniform(
        0.85, 1.2, 2
    )
    amounts = cv2.resize(amounts, size, interpolation=cv2.INTER_AREA)
    rgb = 245 * 10 ** -(amounts @ _DYES) + rng.normal(0, 1.5, (*size[::-1], 3))
    return np.clip(rgb, 0, 255).astype(np.uint8), nuclei


def _glands(rng: np.random.Generator, size: tuple[int, int]) -> list[tuple[int, int, int]]:
    glands: list[tuple[int, int, int]] = []
    for _ in range(int(size[0] * size[1] * rng.uniform(2e-5, 8e-5)) + 1):
        x, y, radius = rng.integers((0, 0, 55), (*size, 95)).tolist()
        if all(np.hypot(x - a, y - b) > radius + other + 20 for a, b, other in glands):
            glands.append((x, y, radius))
    return glands


def _nuclei(
    rng: np.random.Generator, size: tuple[int, int], glands: list[tuple[int, int, int]]
) -> list[Nucleus]:
    nuclei = []
    taken = np.zeros(size[::-1], np.uint8)
    for x, y, radius in glands:
        cv2.circle(taken, (x, y), radius + 9, 1, -1)
        for angle in np.linspace(0, 2 * np.pi, int((radius - 16) / 2.3), endpoint=False):
            out = radius - 16 + rng.uniform(-4, 3)
            place = x + out * np.cos(angle), y + out * np.sin(angle)
            nuclei.append(Nucleus(*place, "epithelial", rng.uniform(9, 12), rng.uniform(4.8, 6), angle))
    area = size[0] * size[1]
    crowd = rng.normal(rng.uniform(0, size), 70, (int(area * rng.uniform(1e-4, 8e-4)), 2))
    for index, (x, y) in enumerate(np.vstack([crowd, rng.uniform(0, size, (area // 900, 2))])):
        if not (0 <= x < size[0] and 0 <= y < size[1]) or taken[int(y), int(x)]:
            continue
        if index < len(crowd) or rng.random() < 0.2:
            one = Nucleus(x, y, "inflammatory", rng.uniform(4.8, 5.6), rng.uniform(4.4, 5), rng.uniform(0, 3))
        else:
            one = Nucleus(x, y, "spindle", rng.uniform(9, 13), rng.uniform(2.4, 3.4), rng.normal(0, 0.2))
        cv2.ellipse(taken, ((x, y), (2 * one.length + 26, 2 * one.width + 16), np.degrees(one.angle)), 1, -1)
        nuclei.append(one)
    return [one for one in nuclei if 0 <= one.x < size[0] - 1 and 0 <= one.y < size[1] - 1]
