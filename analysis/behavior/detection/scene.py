"""What a few frames say of a video: its background, and the animals' contrast, size and number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.behavior.detection.blobs import Blobs, find_blobs
from analysis.core.arrays import Floats
from analysis.io.video.frames import Frame

_MOST_SAMPLES = 48
_SAMPLE_BYTES = 300 * 1024**2
_EDGE = 0.3  # of the animals' contrast, at which they are outlined
_CORE = 0.5  # and which each must reach somewhere, as a shadow or a ripple does not
_LEAST_CONTRAST = 12
_SMALL_SIDE = 256
_LEAST_AREA = 6
_STRIDE = 16


@dataclass(frozen=True)
class Scene:
    bright: bool  # the animals are lighter than the floor
    background: Frame
    limits: Frame  # the least difference from it that is part of an animal
    contrast: float
    area: float = 0
    length: float = 0
    width: float = 0
    animals: int = 0

    def difference(self, frame: Frame) -> Frame:
        """How much each pixel looks like an animal, after allowing for a change of the light."""
        ours, usual = (
            picture[::_STRIDE, ::_STRIDE].astype(np.float32) for picture in (frame, self.background)
        )
        gain = float(np.median((usual + 1) / (ours + 1)))
        if abs(gain - 1) > 0.06:
            frame = np.asarray(cv2.convertScaleAbs(frame, None, gain))
        pair = (frame, self.background) if self.bright else (self.background, frame)
        return np.asarray(cv2.subtract(*pair))

    def blobs(self, difference: Frame) -> Blobs:
        return find_blobs(difference, self.limits, _CORE / _EDGE, max(_LEAST_AREA, self.area / 5))


def sample_frames(frames: Iterable[Frame]) -> list[Frame]:
    """Evenly spread, without knowing how many there will be."""
    kept, stride = [], 1
    for number, frame in enumerate(frames):
        if number % stride == 0:
            kept.append(frame)
            if len(kept) > min(_MOST_SAMPLES, max(_SAMPLE_BYTES // frame.size, 8)):
                kept, stride = kept[::2], 2 * stride
    return kept


def study(samples: Sequence[Frame], animals: int | None, arena: Floats | None) -> Scene | None:
    """None where nothing like an animal moves."""
    inside = np.full(samples[0].shape, arena is None, np.uint8)
    if arena is not None:
        cv2.fillPoly(inside, [arena.round().astype(np.int32)], (1,))
        inside = np.asarray(cv2.dilate(inside, np.ones((9, 9), np.uint8)))
    levels = np.array([np.median(frame[::_STRIDE, ::_STRIDE]) + 1 for frame in samples])
    gains = np.median(levels) / levels
    even = [
        f if abs(g - 1) < 0.02 else np.asarray(cv2.convertScaleAbs(f, None, g), np.uint8)
        for f, g in zip(samples, gains, strict=True)
    ]
    bright = _are_bright(even, inside)
    background = _background(even, bright)
    scene = Scene(bright, background, background, 0)
    peaks = [cv2.minMaxLoc(cv2.blur(scene.difference(frame), (3, 3)), inside)[1] for frame in samples]
    if (contrast := float(np.quantile(peaks, 0.6))) < _LEAST_CONTRAST:
        return None
    noise = np.quantile(scene.difference(samples[len(samples) // 2])[::4, ::4], 0.9)
    # A dark animal takes away a share of the light, so it stands out less where the floor is dim.
    light = (
        1 if bright else np.clip(background / np.float32(np.quantile(background[::8, ::8], 0.6) + 1), 0.6, 1)
    )
    limits = np.where(inside, np.maximum(_EDGE * contrast * light, 2 * noise + 2).clip(0, 254), 255)
    scene = replace(scene, contrast=contrast, limits=limits.astype(np.uint8))
    sized = _with_sizes(scene, samples)
    if sized and (cleared := _without_still_animals(sized, (animals or 0) - sized.animals)):
        sized = _with_sizes(cleared, samples)
    return sized and replace(sized, animals=animals or sized.animals)


def _are_bright(samples: Sequence[Frame], inside: Frame) -> bool:
    """Where pixels change, one extreme is the floor: the one that is more like its surroundings."""
    size = (2 * _SMALL_SIDE,) * 2
    small = np.array([cv2.resize(frame, size, interpolation=cv2.INTER_LINEAR) for frame in samples])
    around = cv2.medianBlur(small[len(small) // 2], _SMALL_SIDE // 2 + 1).astype(np.float32)
    high, low = small.max(0).astype(np.float32), small.min(0).astype(np.float32)
    weights = (high - low) ** 4 * cv2.resize(inside, size)
    return bool((weights * (np.abs(high - around) - np.abs(low - around))).sum() > 0)


def _background(samples: Sequence[Frame], bright: bool) -> Frame:
    """Nearly each pixel's least animal-like value, which leaves out one that rests for most of the time."""
    better, worse = (cv2.min, cv2.max) if bright else (cv2.max, cv2.min)
    ranked = [np.full_like(samples[0], 255 * bright) for _ in range(1 + len(samples) // 14)]
    for frame in samples:
        for rank, held in enumerate(ranked):
            ranked[rank], frame = np.asarray(better(held, frame)), np.asarray(worse(held, frame))
    return ranked[-1]


def _with_sizes(scene: Scene, samples: Sequence[Frame]) -> Scene | None:
    shapes = [scene.blobs(scene.difference(frame)).shapes() for frame in samples]
    every = np.concatenate(shapes)
    if not len(every):
        return None
    # By area, so that specks do not count; below the middle, so that huddles do not.
    areas = np.sort(every[:, 0])
    guess = areas[np.searchsorted(areas.cumsum(), 0.3 * areas.sum())]
    area, length, width = np.median(every[(every[:, 0] > 0.5 * guess) & (every[:, 0] < 1.5 * guess)], axis=0)
    large = [own[own[:, 0] > 0.35 * area, 0] for own in shapes]
    counts = np.array([len(own) for own in large])
    animals = np.quantile(counts, 0.85, method="lower")
    # A count that keeps returning is of all the animals, however their sizes differ. A crowd never shows it.
    if (counts == animals).mean() < 0.4:
        animals = max(animals, np.median([np.maximum(np.floor(own / area + 0.35), 1).sum() for own in large]))
    return replace(scene, area=area, length=length, width=width, animals=max(int(animals), 1))


def _without_still_animals(scene: Scene, missing: int) -> Scene | None:
    """Paint out of the background up to `missing` marks that look like animals which never moved."""
    if missing <= 0:
        return None
    side = 2 * round(scene.width) + 3
    operation = cv2.MORPH_OPEN if scene.bright else cv2.MORPH_CLOSE
    floor = np.asarray(
        cv2.morphologyEx(scene.background, operation, np.ones((side, side), np.uint8)), np.uint8
    )
    marks = scene.blobs(np.asarray(cv2.absdiff(floor, scene.background)))
    unlike = np.abs(np.log(marks.shapes() / (scene.area, scene.length, scene.width))).max(1)
    chosen = [n for n in np.argsort(unlike)[:missing] if unlike[n] < 0.7]
    if not chosen:
        return None
    mask = np.zeros_like(floor)
    for n in chosen:
        x, y = marks.pixels[marks.bounds[n] : marks.bounds[n + 1]].T
        mask[y, x] = 1
    return replace(
        scene, background=np.where(cv2.dilate(mask, np.ones((5, 5), np.uint8)), floor, scene.background)
    )
