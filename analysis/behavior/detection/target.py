"""What to look for in an arena."""

from collections.abc import Sequence
from dataclasses import dataclass

from analysis.core.arrays import Floats


@dataclass(frozen=True)
class Target:
    """What is known of the animals beforehand: from the user, or from other arenas."""

    animals: int | None = None
    bright: bool | None = None
    contrast: float | None = None  # grey levels
    light: float | None = None  # the floor's grey level, where they have that contrast
    threshold: float | None = None
    min_area: float | None = None
    max_area: float | None = None
    trunks: bool | None = None  # see `Segmenter`
    shape: Floats | None = None  # see `SHAPE`
    has_limbs: bool = False
    points: Sequence[tuple[float, float]] = ()  # on animals in the first frame
    may_all_be_still: bool = False
