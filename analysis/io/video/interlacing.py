"""Interlaced video, whose even and odd rows were taken half a frame apart.

It is known by its content, since a converted file keeps the combing and loses the flag.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

import cv2
import numpy as np

from analysis.io.video.frames import Frame

_MIN_CHANGE, _CHANGE_OVER_NOISE = 12, 6  # grey levels, and times the mean change
_MIN_MOVEMENT, _MOVEMENT_OVER_NOISE = 5, 2.5  # the same, for the mean over 3 × 3 px
_MIN_CHANGED_PIXELS = 60
_MIN_COMBING = 1.1  # progressive video gives 0.5 to 1


def first_row(pairs: Iterable[tuple[Frame, Frame]]) -> int | None:
    """0 where the even rows were taken first, 1 for the odd; None if not interlaced, or if nothing moves.

    Each pair is a frame and the next.
    """
    adjacent = alternate = lead = changed = 0.0
    for before, after in pairs:
        change = cv2.absdiff(before, after)
        moving = change[2:-2] > max(_MIN_CHANGE, _CHANGE_OVER_NOISE * cv2.mean(change)[0])
        rows, columns = np.nonzero(moving)
        around = rows + np.arange(5)[:, None], columns
        earlier, later = before[around].astype(np.float32), after[around].astype(np.float32)
        difference = later - earlier
        adjacent += float(np.abs(difference[2] - difference[[1, 3]]).sum())
        alternate += float(np.abs(difference[2] - difference[[0, 4]]).sum())
        # The rows taken second are more like the other rows of the next frame than those of the last.
        forwards = np.abs(earlier[2] - later[[1, 3]].mean(axis=0))
        backwards = np.abs(later[2] - earlier[[1, 3]].mean(axis=0))
        lead += float(((forwards - backwards) * np.where(rows % 2, -1, 1)).sum())
        changed += len(rows)
    if changed < _MIN_CHANGED_PIXELS or adjacent < _MIN_COMBING * alternate:
        return None
    return 0 if lead > 0 else 1


def half_frames(frames: Iterable[Frame], first: int) -> Iterator[Frame]:
    """Two pictures of full size for each frame, in the order taken.

    The missing rows are interpolated where anything moves. Elsewhere the other half-frame has them, which
    keeps still objects sharp.
    """
    stream = iter(frames)
    opening = list(islice(stream, 2))
    for neighbour, frame in pairwise(chain(opening[-1:], opening, stream)):
        padded = cv2.copyMakeBorder(frame, 1, 1, 0, 0, cv2.BORDER_REFLECT_101)
        between = cv2.addWeighted(padded[:-2], 0.5, padded[2:], 0.5, 0)
        filled = cv2.copyTo(between, _moving(neighbour, frame), frame.copy())
        for row in (first, 1 - first):
            picture = np.array(filled, np.uint8)
            picture[row::2] = frame[row::2]
            yield picture


def _moving(before: Frame, after: Frame) -> Frame:
    """Not 0 in and around what changes by more than noise."""
    change = cv2.blur(cv2.absdiff(before, after), (3, 3))
    least = max(_MIN_MOVEMENT, _MOVEMENT_OVER_NOISE * cv2.mean(change)[0])
    return np.asarray(
        cv2.dilate(cv2.threshold(change, least, 1, cv2.THRESH_BINARY)[1], np.ones((7, 7), np.uint8))
    )
