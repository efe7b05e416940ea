"""One way up for every picture, since the networks score a head a little differently once it is turned."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from analysis.core.arrays import Array
from analysis.io.video.frames import Frame


@dataclass(frozen=True)
class Orientation:
    """Lays a picture on its long side, with its lightest corner at the top left."""

    size: tuple[int, int]  # width and height, as filmed
    mirrored: tuple[bool, bool]  # along x and along y, as filmed
    transposed: bool

    @classmethod
    def of(cls, picture: Frame) -> Self:
        height, width = picture.shape
        lines = (picture.sum(axis=axis, dtype=np.int64) for axis in (0, 1))
        x, y = (int(line @ (2 * np.arange(len(line)) - (len(line) - 1))) for line in lines)
        return cls((width, height), (x > 0, y > 0), (width, abs(x)) < (height, abs(y)))

    def applied_to(self, picture: Frame) -> Frame:
        mirrored = self._mirror(picture)
        return np.asarray(cv2.transpose(mirrored)) if self.transposed else mirrored

    def picture_as_filmed(self, picture: Frame) -> Frame:
        return self._mirror(np.asarray(cv2.transpose(picture)) if self.transposed else picture)

    def steps_as_filmed(self, steps: Array) -> Array:
        """For (x, y) from one place to another."""
        return np.asarray((steps[:, ::-1] if self.transposed else steps) * np.where(self.mirrored, -1, 1))

    def places_as_filmed(self, places: Array) -> Array:
        return np.asarray(self.steps_as_filmed(places) + self.mirrored * (np.array(self.size) - 1))

    def _mirror(self, picture: Frame) -> Frame:
        x, y = self.mirrored
        return np.asarray(cv2.flip(picture, -1 if x and y else int(x))) if x or y else picture
