"""Turn a phase delay into what a microscope shows. Heads come out bright; invert for bright field."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from analysis.core.arrays import Array
from analysis.motility.synthetic.specimen import Plane

_CONDENSER_POINTS = 9
_DEFOCUS_PHASE = 30.0  # radians at one cycle a px, for a unit of defocus


def blur(plane: Array, sigma: float) -> Plane:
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


@dataclass(frozen=True)
class WaveMicroscope:
    """Abbe's model: each point of the condenser forms its own coherent image, and their light adds up.

    Slower than `Microscope`, but it gives the rings of a cell out of focus. Frequencies are in cycles a px.
    """

    phase_contrast: bool
    aperture: float  # the highest frequency that the objective passes
    condenser: float  # the radius of its ring of light
    ring_width: float  # of the phase ring
    ring: float  # amplitude that the phase ring lets through
    density: float  # what every delay is multiplied by
    focus: float  # how far off it is for the sharpest cells; bright field shows nothing without
    gamma: float

    @classmethod
    def random(cls, rng: np.random.Generator, scale: float, phase_contrast: bool) -> "WaveMicroscope":
        aperture = rng.uniform(0.22, 0.4) / scale
        return cls(
            phase_contrast=phase_contrast,
            aperture=aperture,
            condenser=aperture * rng.uniform(0.3, 0.6),
            ring_width=rng.uniform(0.012, 0.045) / scale,
            ring=rng.uniform(0.35, 0.6),
            density=rng.uniform(0.85, 1.25) if phase_contrast else rng.uniform(0.3, 0.6),
            focus=rng.normal(0, 0.3) if phase_contrast else rng.uniform(0.3, 1.2),
            gamma=rng.uniform(0.5, 0.9),
        )

    def image(self, delay: Plane, defocus: float = 0.0) -> Plane:
        """As `Microscope.image`, for a square. `defocus` has a sign."""
        absorbed = 0 if self.phase_contrast else 0.4
        spectrum = fft.fft2(np.exp((1j - absorbed) * self.density * delay).astype(np.complex64))
        frequencies = fft.fftfreq(len(delay)).astype(np.float32)
        light = np.zeros_like(delay)
        for angle in np.linspace(0, 2 * np.pi, _CONDENSER_POINTS, endpoint=False).tolist():
            across = frequencies + self.condenser * math.cos(angle)
            down = frequencies + self.condenser * math.sin(angle)
            radius = np.hypot(down[:, None], across)
            bend = -1j * _DEFOCUS_PHASE * (defocus - self.focus)
            pupil = np.outer(np.exp(bend * down**2), np.exp(bend * across**2))
            pupil *= np.clip(8 * (1 - radius / self.aperture), 0, 1)
            if self.phase_contrast:
                in_ring = np.clip(1.5 - np.abs(radius - self.condenser) / self.ring_width, 0, 1)
                pupil *= 1 + in_ring * (-1j * self.ring - 1)
            light += np.abs(fft.ifft2(spectrum * pupil) / pupil[0, 0]) ** 2
        relative = blur(light / _CONDENSER_POINTS, 0.7) ** self.gamma - 1
        peak = (1 + 0.65 / self.ring**2) ** self.gamma - 1 if self.phase_contrast else -0.9 * self.gamma
        return np.asarray(relative / peak, np.float32)
