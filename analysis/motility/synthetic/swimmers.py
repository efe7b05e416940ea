"""Films of cells whose paths, and so grades, are known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.core.arrays import Floats
from analysis.io.video.frames import Frame
from analysis.motility.synthetic.optics import Microscope
from analysis.motility.synthetic.specimen import Sperm, add_debris

UM_PER_PX = 0.5  # at scale 1
_SPEEDS = {"a": (32, 55), "b": (9, 19), "c": (0.0, 1.5), "d": (0.0, 0.0)}


@dataclass(frozen=True)
class Swimmer:
    """In µm, seconds and radians. The head swings from side to side of a circle or a line."""

    start: tuple[float, float]
    heading: float = 0.0
    speed: float = 0.0
    turning: float = 0.0
    amplitude: float = 0.0
    frequency: float = 0.0

    @classmethod
    def of_grade(cls, grade: str, rng: np.random.Generator, middle: Floats, seconds: float) -> "Swimmer":
        """A cell that passes near `middle` half-way through the film."""
        speed, heading = rng.uniform(*_SPEEDS[grade]), rng.uniform(0, 2 * np.pi)
        x, y = middle - speed * seconds / 2 * np.array([np.cos(heading), np.sin(heading)])
        if grade == "d":
            return cls((x, y), heading)
        return cls((x, y), heading, speed, rng.normal(0, 0.15), rng.uniform(1.2, 2.2), rng.uniform(4, 8))

    def path(self, seconds: Floats) -> Floats:
        turned = self.turning * seconds
        ahead = self.speed * seconds * np.sinc(turned / (2 * np.pi)) * np.exp(0.5j * turned)
        swing = 1j * np.exp(1j * turned) * self.amplitude * np.sin(2 * np.pi * self.frequency * seconds)
        place = complex(*self.start) + (ahead + swing) * np.exp(1j * self.heading)
        return np.column_stack([place.real, place.imag])


def film(
    swimmers: Sequence[Swimmer],
    seconds: Floats,
    size: tuple[int, int],
    *,
    seed: int = 0,
    scale: float = 1.0,
    bright_field: bool = False,
    debris: int = 12,
    defocus: float = 0.0,
    drift: Floats | None = None,
) -> Iterator[Frame]:
    """Frames of `size` (width, height) at UM_PER_PX / `scale`; `drift` is each frame's offset, in µm."""
    rng = np.random.default_rng(seed)
    width, height = size
    microscope = Microscope(
        not bright_field, 0.75 * scale, (3 if bright_field else 5) * scale, 0.5, 0.6, 0.8, 0.6
    )
    bodies = [Sperm.random(rng, scale) for _ in swimmers]
    paths = [swimmer.path(seconds) * scale / UM_PER_PX for swimmer in swimmers]
    specks = [(rng.uniform(0, width), rng.uniform(0, height), rng.integers(2**32)) for _ in range(debris)]
    for number, time in enumerate(seconds):
        dx, dy = (0, 0) if drift is None else drift[number] * scale / UM_PER_PX
        delay = np.zeros((height, width), np.float32)
        for x, y, speck in specks:
            add_debris(delay, np.random.default_rng(speck), (x + dx) % width, (y + dy) % height, scale)
        for swimmer, body, path in zip(swimmers, bodies, paths, strict=True):
            beat = 2 * np.pi * swimmer.frequency * time
            heading = swimmer.heading + swimmer.turning * time + 0.15 * swimmer.amplitude * np.cos(beat)
            body.draw(delay, path[number, 0] + dx, path[number, 1] + dy, heading, beat)
        contrast = microscope.image(delay, defocus * scale)
        grey = 165 - 110 * contrast if bright_field else 85 + 140 * contrast
        yield np.clip(grey + 1.2 * rng.standard_normal(grey.shape, np.float32), 0, 255).astype(np.uint8)
