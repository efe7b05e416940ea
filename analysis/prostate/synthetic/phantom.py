"""A synthetic pelvis, defined in patient space so that any grid can sample it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from analysis.core.arrays import Array
from analysis.io.mri.volume import Volume

# T2 signal, ADC in 1e-6 mm²/s, and signal at b = 0
FAT, MUSCLE, BONE, URINE = (330, 500, 12), (70, 1100, 45), (300, 400, 10), (620, 2900, 600)
RECTAL_WALL, GAS, CAPSULE = (110, 1300, 110), (15, 0, 0), (170, 1300, 150)
STROMA = (110, 1200, 90)
VESSEL = (170, 1300, 40)
PERIPHERAL, TRANSITION, CANCER = (380, 1750, 330), (300, 1350, 235), (125, 680, 270)


@dataclass(frozen=True)
class Phantom:
    seed: int = 0
    lesions: tuple[tuple[float, float, float], ...] = ()  # LPS mm; the gland's centre is the origin
    radii: tuple[float, float, float] = (24, 19, 20)
    lesion_mm: float = 6.5

    def tissues(self, grid: Volume) -> tuple[Array, Array]:
        """The three properties above, as (property, slice, row, column), and the zones."""
        places = grid.position(np.moveaxis(np.indices(grid.data.shape), 0, -1)).astype(np.float32)
        lattice = np.random.default_rng(self.seed).standard_normal((24, 48, 48), np.float32)
        index = np.moveaxis(places[..., ::-1], -1, 0)
        grain, swell = (
            ndimage.map_coordinates(lattice, index / mm, order=1, mode="grid-wrap") for mm in (3, 14)
        )
        values = np.empty((*grid.data.shape, 3), np.float32)

        def blob(centre: tuple[float, ...], radii: tuple[float, ...] | Array) -> Array:
            return np.asarray((((places - centre) / radii) ** 2).sum(axis=-1) < 1 + 0.06 * swell)

        radii = np.array(self.radii)
        wide, deep, tall = self.radii
        values[:] = FAT
        values[grain > 0.4] = VESSEL
        values[blob((0, 4, -tall - 16), (24, 40, 22))] = RECTAL_WALL
        for side in (-1, 1):
            values[blob((side * (wide + 20), 4, 0), (15, 42, 90))] = MUSCLE
            values[blob((side * (wide + 50), 0, 0), (14, 32, 90))] = BONE
            values[blob((side * (wide - 2), 20, -tall - 6), (7, 28, 18))] = MUSCLE
            values[blob((side * 30, -deep - 42, 0), (26, 14, 90))] = MUSCLE
            values[blob((side * 16, -deep - 20, -10), (15, 8, 24))] = BONE
        values[blob((0, -18, tall + 20), (36, 32, 24))] = RECTAL_WALL
        values[blob((0, -18, tall + 20), (31, 27, 20))] = URINE
        values[blob((0, deep + 12, 0), (16, 13, 200))] = RECTAL_WALL
        values[blob((0, deep + 12, 0), (7, 5, 200))] = GAS
        gland = blob((0, 0, 0), radii)
        inner = gland & blob((0, -0.25 * deep, 2), radii * (0.8, 0.8, 0.95))
        values[blob((0, 0, 0), radii + 1.2)] = CAPSULE
        values[gland], values[ndimage.binary_dilation(inner, np.ones((1, 3, 3))) & gland] = (
            PERIPHERAL,
            CAPSULE,
        )
        values[inner] = TRANSITION
        values[gland & blob((0, -deep, 0), (12, 6, 40))] = STROMA
        values[gland & blob((0, -2, 0), (2.5, 2.5, 40))] = PERIPHERAL
        for lesion in self.lesions:
            values[blob(lesion, (self.lesion_mm,) * 3) & gland] = CANCER
        values[..., 0] *= 1 + np.where(inner, 0.36, 0.2) * grain
        values[..., 1] *= 1 + 0.04 * grain
        return np.moveaxis(values, -1, 0), gland.astype(np.uint8) + inner

    def images(self, b_values: tuple[int, ...] = (50, 400, 800), pixel_mm: float = 0.75) -> dict[str, Volume]:
        """`t2` and `zones` on one tilted grid; `adc` and `b<value>` on a coarser one."""
        random = np.random.default_rng(self.seed)
        cosine, sine = np.cos(0.12), np.sin(0.12)
        tilted = Volume(
            np.zeros(0), np.array([[0, 0, 1, 0], [-sine, cosine, 0, 0], [cosine, sine, 0, 0], [0, 0, 0, 1]])
        )
        side = round(132 / pixel_mm)
        fine = tilted.grid((3, 2, 0), (18, side, side), (3.3, pixel_mm, pixel_mm))
        coarse = tilted.grid((-2, 5, 0), (18, 72, 64), (3.3, 2, 2))

        def acquired(grid: Volume, signal: Array, noise: float) -> Volume:
            blurred = ndimage.gaussian_filter(signal, (0.3, 0.7, 0.7))
            return grid.holding(np.abs(blurred + random.normal(0, noise, signal.shape)).astype(np.float32))

        (t2, _, _), zones = self.tissues(fine)
        (_, adc, signal), _ = self.tissues(coarse)
        images = {
            "t2": acquired(fine, t2, 14),
            "zones": fine.holding(zones),
            "adc": acquired(coarse, adc, 35),
        }
        return images | {f"b{b}": acquired(coarse, signal * np.exp(-1e-6 * b * adc), 2) for b in b_values}
