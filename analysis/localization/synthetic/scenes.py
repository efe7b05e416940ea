"""Whole drawn fields, with their true masks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import Array
from analysis.localization.synthetic.patterns import Painter, Random, ReferenceCell, blur

UM_PER_PX = 0.32
CELL_PX = 128
OFFSET, GAIN = 100, 600  # of a 12-bit camera


class Scene(NamedTuple):
    planes: dict[str, Array]
    nuclei: Array  # cell n shows the nth pattern
    cells: Array


def draw_field(patterns: Sequence[Sequence[str]], columns: int, seed: int) -> Scene:
    """A cell for each entry of `patterns`, row by row on a loose grid."""
    rng = np.random.default_rng(seed)
    shape = (-(-len(patterns) // columns) * CELL_PX, columns * CELL_PX)
    light, masks = np.zeros((4, *shape), np.float32), np.zeros((2, *shape), np.int32)
    for index, shown in enumerate(patterns):
        top, left = (CELL_PX * place for place in divmod(index, columns))
        painter, window = (
            Painter(_drawn_cell(rng), rng, 0.4),
            np.s_[:, top : top + CELL_PX, left : left + CELL_PX],
        )
        protein = painter.paint(shown, clean=True) * rng.uniform(0.6, 1.1)
        light[window] = painter.dna, protein, painter.tubules, painter.host.er
        masks[window] = np.stack([painter.host.nucleus, painter.host.body]) * (index + 1)
    counts = np.clip(OFFSET + GAIN * light + rng.normal(0, 6, light.shape), 0, 4095).astype(np.uint16)
    return Scene(dict(zip(("nucleus", "protein", "tubules", "er"), counts, strict=True)), *masks)


def _drawn_cell(rng: Random) -> ReferenceCell:
    y, x = np.mgrid[:CELL_PX, :CELL_PX] - (CELL_PX / 2 + rng.uniform(-6, 6, (2, 1, 1)))
    radius, angle = np.hypot(x, y), np.arctan2(y, x) + rng.uniform(0, 7)
    nucleus = radius < rng.uniform(19, 23) * (1 + rng.uniform(0.05, 0.18) * np.cos(2 * angle))
    lobes = sum(rng.uniform(0.02, 0.08) * np.cos(n * angle + rng.uniform(0, 7)) for n in (3, 4, 5))
    body = radius < 49 * (1 + 0.12 * np.cos(2 * angle) + lobes)
    plain = Painter(ReferenceCell(radius, radius, radius, nucleus, body), rng)
    nucleoli = blur(plain.dots(plain.host.beyond < -7, 3, 3, 0.2) > 0.5, 1)
    starts = plain.places(body & ~nucleus, 170)
    fibres = blur(plain.lines(starts, plain.outward(starts) + rng.normal(0, 0.6, 170), 35, 0.1), 0.6)
    cytoplasm = blur(body, 1.2) * (1 - 0.85 * blur(nucleus, 1))
    return ReferenceCell(
        blur(nucleus, 1) * (1 - 0.55 * nucleoli) * np.exp(0.12 * plain.noise(1)),
        cytoplasm * (0.4 + fibres),
        cytoplasm * np.exp(0.8 - radius / 45 + 0.3 * plain.noise(1.2)).astype(np.float32),
        nucleus,
        body,
    )
