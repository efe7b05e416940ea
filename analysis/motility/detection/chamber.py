"""The part of the picture that shows the chamber, without a capture card's bars or an eyepiece's dark rim."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from analysis.core.arrays import Array, Flags, Floats
from analysis.io.video.frames import MIN_SIDE, Frame

_BAR_NOISE = 2  # grey levels
_MIN_BAR_SHARE = 0.3  # of the frame's outermost pixels
_MIN_BAR_CONTRAST = 10  # grey levels, against the chamber
_DARK_SHARE = 0.4  # of the chamber's light: less is beyond the field stop
_MIN_LIGHT = 40  # grey levels; a darker chamber is dark field, and has no rim to tell
_MIN_AREA, _WHOLE_AREA = 0.08, 0.99  # shares of the frame
_RIM_PX = 3  # left out along a curved edge, which is blurred


@dataclass(frozen=True)
class Chamber:
    left: int
    top: int
    width: int
    height: int
    mask: Flags | None = None  # within that box, where it is no rectangle

    @classmethod
    def of(cls, frame: Frame) -> Self:
        whole = cls(0, 0, frame.shape[1], frame.shape[0])
        lit = _lit(frame)
        if lit.mean() > _WHOLE_AREA:
            return whole
        # Lettering in a border, and cells in the chamber, are thinner than this.
        side = max(min(frame.shape) // 24, 4) * 2 + 1
        solid = cv2.morphologyEx(cv2.medianBlur(lit, 5), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
        outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        # A counting grid may cut the chamber into many pieces.
        large = [
            outline
            for outline in outlines
            if 4 * cv2.contourArea(outline) >= max(map(cv2.contourArea, outlines))
        ]
        if not large:
            return whole
        hull = cv2.convexHull(np.concatenate(large))
        left, top, width, height = cv2.boundingRect(hull)
        mask = cv2.fillConvexPoly(np.zeros_like(frame), hull, (1,))
        if min(width, height) < MIN_SIDE or solid.mean() < _MIN_AREA:
            return whole
        box = slice(top, top + height), slice(left, left + width)
        if mask[box].mean() > _WHOLE_AREA:
            return cls(left, top, width, height)
        inner = cv2.erode(mask, np.ones((2 * _RIM_PX + 1,) * 2, np.uint8))
        return cls(left, top, width, height, inner[box] > 0)

    @property
    def area_px(self) -> int:
        return self.width * self.height if self.mask is None else int(self.mask.sum())

    def cut_from(self, frame: Frame) -> Frame:
        """Its box, with an even grey in place of whatever is not chamber."""
        picture = frame[self.top : self.top + self.height, self.left : self.left + self.width]
        if self.mask is None:
            return picture
        return np.where(self.mask, picture, np.uint8(np.median(picture[::8, ::8][self.mask[::8, ::8]])))

    def holds(self, points: Array) -> Flags:
        """For (x, y) in its box."""
        columns, rows = np.clip(points.round(), 0, (self.width - 1, self.height - 1)).astype(int).T
        return np.ones(len(points), bool) if self.mask is None else self.mask[rows, columns]

    def corners(self) -> Floats:
        """(x, y) in the whole frame, around the outer edges of its pixels."""
        if self.mask is None:
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (self.width, self.height) - 0.5
        else:
            corners = cv2.convexHull(cv2.findNonZero(self.mask.astype(np.uint8))).reshape(-1, 2).astype(float)
        return np.asarray(corners + np.array([self.left, self.top]), np.float64)


def _lit(frame: Frame) -> Frame:
    """1 where a pixel is neither a bar's flat colour nor far darker than the chamber."""
    rim = np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
    colour = int(np.bincount(rim).argmax())
    sample = frame[::4, ::4]
    in_bar = np.abs(np.arange(256) - colour) <= _BAR_NOISE
    if in_bar[rim].mean() < _MIN_BAR_SHARE or in_bar[sample].all():
        in_bar[:] = False
    others = sample[~in_bar[sample]]
    if abs(float(np.median(others)) - colour) < _MIN_BAR_CONTRAST:
        in_bar[:] = False
    light = float(np.quantile(others, 0.8))
    dark = np.arange(256) < (_DARK_SHARE * light if light >= _MIN_LIGHT else 0)
    return np.asarray(cv2.LUT(frame, (~(in_bar | dark)).astype(np.uint8)))
