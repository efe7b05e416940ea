"""What a few frames of one arena show, to someone who looks for dark animals or for bright ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from analysis.behavior.detection.background import bare_floors, emptiest, without_glints
from analysis.behavior.detection.segmenter import OUTSIDE
from analysis.core.arrays import Floats
from analysis.io.video.frames import Frame

_TEXTURE = 12  # grey levels of the floor's fine detail that the background keeps
LEAST_FRAMES = 0.1  # of the samples, in which animals must be seen
# Of the usual light: between these, a dark animal's contrast follows the floor.
_DIMMEST, _BRIGHTEST = 0.6, 1.2


@dataclass(frozen=True)
class Samples:
    frames: Sequence[Frame]  # evenly lit
    usual: Frame  # each pixel's median
    inside: Frame  # 1 in the arena
    bright: bool

    @cached_property
    def side(self) -> float:
        """Of a square as large as the arena, in px."""
        return float(np.sqrt(cv2.countNonZero(self.inside)))

    @cached_property
    def _emptiest(self) -> tuple[Frame, Frame]:
        return emptiest(self.frames, self.bright)

    @property
    def clearest(self) -> Frame:
        """Each pixel's least animal-like value."""
        return self._emptiest[0]

    @cached_property
    def background(self) -> Frame:
        """It still holds the animals that rest nearly all the time."""
        background, floor = self._emptiest[1], self.floors[-1]
        # What passes and is of the other polarity, such as a glove or a flash, leaves a trail in it.
        trail = cv2.subtract(self.depth(floor, background), np.full_like(floor, _TEXTURE))
        cleared = cv2.add(background, trail) if self.bright else cv2.subtract(background, trail)
        return without_glints(np.asarray(cleared, np.uint8), self.bright, _TEXTURE)

    @cached_property
    def floors(self) -> list[Frame]:
        """Of the usual picture; see `bare_floors`."""
        return bare_floors(self.usual, self.bright, self.side)

    @cached_property
    def noise(self) -> float:
        """The difference between two frames that nine pixels in ten stay under."""
        sparse = np.s_[:: int(self.side) // 100 + 1, :: int(self.side) // 100 + 1]
        pairs = zip(self.frames[::4], self.frames[1::4], strict=False)
        return float(np.median([np.quantile(cv2.absdiff(a[sparse], b[sparse]), 0.9) for a, b in pairs]))

    @property
    def least_limit(self) -> float:
        """The least difference from the floor that is no noise."""
        return 1.5 * self.noise + 2

    def depth(self, picture: Frame, floor: Frame) -> Frame:
        """How much more like an animal than `floor` each pixel is, in grey levels."""
        return np.asarray(cv2.subtract(*((picture, floor) if self.bright else (floor, picture))), np.uint8)

    def dimming(self, light: float | None) -> Floats:
        """For each grey level of the floor, an animal's contrast over that which it has on one of `light`.

        A dark animal takes away a share of the light, so it stands out less where the floor is dim.
        """
        if light is None or self.bright:
            return np.ones(256)
        return np.clip(np.arange(256) / (light + 1), _DIMMEST, _BRIGHTEST)

    def limits(self, floor: Frame, by_level: Floats) -> Frame:
        """For a `Segmenter`, from the limit at each grey level of the `floor`."""
        limits = cv2.LUT(floor, by_level.round().clip(1, OUTSIDE - 1).astype(np.uint8))
        return np.where(self.inside, limits, np.uint8(OUTSIDE))

    def contrast(self, background: Frame, within: Frame) -> tuple[float, float]:
        """That of what differs most from `background`, when it shows; and the floor's level there."""
        found = []
        for frame in self.frames:
            _, peak, _, (x, y) = cv2.minMaxLoc(cv2.blur(self.depth(frame, background), (3, 3)), within)
            found.append((peak, background[y, x]))
        peaks, light = np.array(found).T
        shown = peaks >= 0.5 * np.quantile(peaks, 1 - LEAST_FRAMES)
        return float(np.median(peaks[shown])), float(np.median(light[shown]))
