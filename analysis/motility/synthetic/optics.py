"""Turn a phase delay into what a microscope shows. Heads come out bright; invert for bright field."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.motility.synthetic.specimen import Plane


def blur(plane: NDArray[Any], sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma), np.float32)


@dataclass(frozen=True)
class Microscope:
    phase_contrast: bool
    sharpness: float  # σ of the point spread, px
    halo_width: float
    halo: float
    ring: float  # amplitude that the phase ring lets through
    gamma: float
    core: float  # extra light from parts as dense as a nucleus

    @classmethod
    def random(cls, rng: np.random.Generator, scale: float, phase_contrast: bool) -> "Microscope":
        return cls(
            phase_contrast=phase_contrast,
            sharpness=scale * rng.uniform(0.5, 1.1),
            halo_width=scale * (rng.uniform(3.5, 8) if phase_contrast else rng.uniform(1.8, 4.5)),
            halo=rng.uniform(0.1, 0.95),
            ring=rng.uniform(0.45, 0.9),
            gamma=rng.uniform(0.6, 1.1),
            core=rng.uniform(0, 1.3),
        )

    def image(self, delay: Plane, defocus: float = 0.0) -> Plane:
        """Contrast against an empty field, in which a head reaches about 1."""
        spread = float(np.hypot(self.sharpness, defocus))
        if not self.phase_contrast:
            # Past a head's thickness, an object bends light away only at its rim.
            shade = np.abs(np.sin(np.minimum(delay, 5.5) / 2.2)) ** (self.gamma + 0.4)
            halo = self.halo * blur(shade, spread + self.halo_width)
            return np.asarray(1.6 * (blur(shade, spread) - halo), np.float32)
        # Zernike's method: the undeviated light is dimmed and delayed by a quarter wave. Thin things
        # darken, and things as thick as a head wrap round to bright.
        real, imaginary = blur(np.cos(delay), 0.7 * self.sharpness), blur(np.sin(delay), 0.7 * self.sharpness)
        direct_real, direct_imaginary = blur(real, self.halo_width), blur(imaginary, self.halo_width)
        light = (real - direct_real + self.ring * direct_imaginary) ** 2
        light += (imaginary - direct_imaginary - self.ring * direct_real) ** 2
        # A real condenser ring scatters some of the deviated light into a wide glow.
        glow = (1 - direct_real) * (0.6 + 2.5 * self.halo) * (1 - 0.7 * np.clip(delay, 0, 1))
        glow += self.core * np.clip(np.minimum(delay - 1.7, 5 - delay), 0, 1.3) / self.ring**2
        relative = blur(light / self.ring**2 + glow, spread)
        peak = (1 + 1.1 / self.ring**2) ** self.gamma
        return np.asarray((relative**self.gamma - 1) / peak * 1.3, np.float32)
