"""The arena without its animals: over time where they move, and from the floor around where they rest."""

from collections.abc import Sequence

import cv2
import numpy as np

from analysis.io.video.frames import Frame

_SAMPLES_A_RANK = 14
_SMALL_SIDE = 512  # px, at which polarity is judged
_WIDEST_BODIES = (1 / 14, 1 / 4)  # of the arena's side: the first keeps a body apart from walls, if it fits
_GLINT = 7  # px
_POOLED_KERNEL = 16  # px


def usual_picture(samples: Sequence[Frame]) -> Frame:
    """Nearly each pixel's median: Tukey's ninther."""

    def middle(a: Frame, b: Frame, c: Frame) -> Frame:
        return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))

    nine = [samples[n] for n in ((np.arange(9) + 0.5) * len(samples) / 9).astype(int)]
    return middle(*(middle(*nine[start::3]) for start in range(3)))


def are_bright(samples: Sequence[Frame], usual: Frame, inside: Frame) -> bool:
    """A change counts where the frame then stands out from its surroundings, as a vacated place does not."""
    stride = -(-max(usual.shape) // _SMALL_SIDE)
    small, wanted = np.ascontiguousarray(usual[::stride, ::stride]), inside[::stride, ::stride] > 0
    around = cv2.medianBlur(small, int(np.sqrt(small.size) / 8) * 2 + 1)
    standing_out, votes = cv2.absdiff(small, around), 0.0
    for sample in samples:
        frame = np.ascontiguousarray(sample[::stride, ::stride])
        sizes = cv2.absdiff(frame, small) * wanted
        changed = sizes > sizes.max() // 4
        changes = frame[changed].astype(np.float64) - small[changed]
        gained = np.subtract(cv2.absdiff(frame, around)[changed], standing_out[changed], dtype=np.float64)
        vote = (changes**3 * (np.abs(changes) + gained)).sum()
        votes += np.sign(vote) * np.sqrt(abs(vote))  # so that a hand in one frame does not decide
    return bool(votes > 0)


def emptiest(samples: Sequence[Frame], bright: bool) -> tuple[Frame, Frame]:
    """Each pixel's least animal-like value; and one a few ranks from it, which is steadier."""
    better, worse = (np.minimum, np.maximum) if bright else (np.maximum, np.minimum)
    ranked = [np.full_like(samples[0], 255 * bright) for _ in range(1 + len(samples) // _SAMPLES_A_RANK)]
    for frame in samples:
        for rank, held in enumerate(ranked):
            ranked[rank], frame = better(held, frame), worse(held, frame)
    return ranked[0], ranked[-1]


def without_glints(picture: Frame, bright: bool, kept: int = 0) -> Frame:
    """Specks of the other polarity cut down to `kept` grey levels. They would add to an animal's contrast."""
    if bright:
        return 255 - without_glints(255 - picture, False, kept)
    opened = cv2.morphologyEx(picture, cv2.MORPH_OPEN, _square(_GLINT))
    return np.minimum(picture, cv2.add(opened, np.full_like(opened, kept)), dtype=np.uint8)


def bare_floors(picture: Frame, bright: bool, side: float) -> list[Frame]:
    """The picture without anything that could be an animal, for narrow bodies and for wide ones.

    Each is a morphological closing, made at a lower resolution. `side` is the arena's, in px.
    """
    darkened = 255 - picture if bright else picture
    plain, floors = without_glints(darkened, False), []
    for fraction in _WIDEST_BODIES:
        kernel = max(round(fraction * side), 5)
        step = max(kernel // _POOLED_KERNEL, 1)
        pooled = cv2.dilate(plain, _square(step), anchor=(0, 0))[::step, ::step]
        closed = cv2.morphologyEx(pooled, cv2.MORPH_CLOSE, _square(kernel // step | 1))
        enlarged = closed.repeat(step, 1).repeat(step, 0)
        floor = cv2.erode(enlarged[: picture.shape[0], : picture.shape[1]], _square(2 * step - 1))
        floor = np.maximum(floor, darkened, dtype=np.uint8)
        floors.append(np.asarray(255 - floor if bright else floor, np.uint8))
    return floors


def _square(side: int) -> Frame:
    return np.ones((side, side), np.uint8)
