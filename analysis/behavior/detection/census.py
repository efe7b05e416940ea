"""How many animals the blobs of a few frames show, and of what size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.behavior.detection.blobs import AREA, LENGTH, STRENGTH, WIDTH, X, Y
from analysis.behavior.geometry.vectors import lengths
from analysis.core.arrays import Flags, Floats

_MOST_BLOBS = 500  # in a frame, which is well past the most animals
_FAINTEST = 0.65  # of the usual strength; shadows and most reflections are fainter
_SMALLEST_PEER = 0.35  # of the usual area, for an animal of the same kind
_SMALLEST = 0.04  # for one of another kind or sex; droppings are smaller
_NEARBY = 1.5  # body lengths, within which a lesser blob may be a part or a reflection of another
_LESSER = 0.6  # of the usual area times strength
_AT_BEST, _IF_WANTED, _AT_WORST = 0.85, 0.7, 0.2  # quantiles of the frames' counts
_ALIKE = (0.35, 0.2)  # the greatest log ratios of length and of strength
_LOWER_AREA = 0.3  # of the blobs' summed area, from the smallest up, at which the usual one is taken
_ROUNDED_UP_FROM = 0.65  # of an animal's area, in a huddle
_USUAL = 0.35  # the greatest relative difference of area
_RECURRING = 0.4  # of the frames


@dataclass(frozen=True)
class Census:
    """Sizes are in pixels, and of the usual animal."""

    animals: int
    area: float
    length: float
    width: float
    strength: float
    smallest: float  # the area of the smallest kind

    @property
    def shape(self) -> Floats:
        return np.array([self.area, self.length, self.width, self.strength])

    @property
    def smallest_scale(self) -> float:
        """The lengths of the smallest kind, over those of the usual one."""
        return float(np.sqrt(self.smallest / self.area))

    def is_usual(self, blobs: Floats) -> Flags:
        """Which rows of `Blobs.table` are one animal of the usual kind."""
        return np.asarray(
            (np.abs(blobs[:, AREA] / self.area - 1) < _USUAL)
            & (blobs[:, STRENGTH] > _FAINTEST * self.strength)
        )


def take_census(frames: Sequence[Floats], stated: int | None) -> Census | None:
    """`frames` holds each one's `Blobs.table`. The count is of those seen, which may differ from `stated`."""
    frames = [own for own in frames if len(own)]
    if not frames:
        return None
    frames = [own[np.argsort(-own[:, AREA])[:_MOST_BLOBS]] for own in frames]
    likeliest = [own[np.argsort(-own[:, AREA] * own[:, STRENGTH] ** 3)[:stated]] for own in frames]
    area, length, width, strength = _usual_animal(likeliest)
    strong = [own[own[:, STRENGTH] > _FAINTEST * strength] for own in frames]
    plain = [_without_lesser_neighbours(own, area * strength, length) for own in frames]
    plain = [own[own[:, STRENGTH] > _FAINTEST * strength] for own in plain]
    peers = _count([own[own[:, AREA] > _SMALLEST_PEER * area] for own in plain], area, length, strength)
    # One that is known to be missing may keep close to a larger one, and often touch it.
    is_wanted = stated is not None and stated > peers
    small = [
        own[(own[:, AREA] > _SMALLEST * area) & (own[:, AREA] <= _SMALLEST_PEER * area), AREA]
        for own in (strong if is_wanted else plain)
    ]
    extra = int(np.quantile(list(map(len, small)), _IF_WANTED if is_wanted else _AT_WORST, method="lower"))
    extra = extra if stated is None else min(extra, max(stated - peers, 0))
    smallest = np.median([np.sort(own)[-extra] for own in small if len(own) >= extra]) if extra else area
    return Census(max(peers, 1) + extra, area, length, width, strength, float(smallest))


def _usual_animal(frames: Sequence[Floats]) -> list[float]:
    """By area, so that specks do not count; below the middle, so that huddles do not."""
    guesses = []
    for own in frames:
        areas = np.sort(own[own[:, STRENGTH] > _FAINTEST * own[:, STRENGTH].max(), AREA])
        guesses.append(areas[np.searchsorted(areas.cumsum(), _LOWER_AREA * areas.sum())])
    every, guess = np.concatenate(frames), np.quantile(guesses, 0.4, method="lower")
    alike = every[np.abs(every[:, AREA] / guess - 1) < 0.5]
    alike = alike[alike[:, STRENGTH] > _FAINTEST * np.quantile(alike[:, STRENGTH], 0.8)]
    return list(map(float, np.median(alike[:, [AREA, LENGTH, WIDTH, STRENGTH]], axis=0)))


def _without_lesser_neighbours(blobs: Floats, usual_mass: float, length: float) -> Floats:
    masses = np.minimum(blobs[:, AREA] * blobs[:, STRENGTH], usual_mass)
    beside_greater = (_apart(blobs) < _NEARBY * length) & (masses[:, None] < _LESSER * masses)
    return np.asarray(blobs[~beside_greater.any(1)])


def _count(frames: Sequence[Floats], area: float, length: float, strength: float) -> int:
    counts, totals = np.array([(len(own), own[:, AREA].sum()) for own in frames]).T
    at_best = int(np.quantile(counts, _AT_BEST, method="lower"))
    by_area = int(
        np.median(
            [np.maximum(np.floor(own[:, AREA] / area + 1 - _ROUNDED_UP_FROM), 1).sum() for own in frames]
        )
    )
    # Animals that part from each other keep their total area. What comes and goes adds to it: an animal out
    # of hiding, but also a mirror image, which stays beside its animal, or a shadow, which is unlike it.
    if by_area < at_best and np.median(totals[counts == at_best]) > np.median(totals) + 0.3 * area:
        alike = [
            own[np.abs(np.log(own[:, [LENGTH, STRENGTH]] / (length, strength)) / _ALIKE).max(1) < 1]
            for own in frames
        ]
        groups = [(~np.tril(_apart(own) < _NEARBY * length, -1).any(1)).sum() for own in alike]
        return max(by_area, int(np.quantile(groups, _AT_BEST, method="lower")))
    # A count that keeps returning is of all the animals, however their sizes differ. A crowd never shows it.
    return at_best if (counts == at_best).mean() >= _RECURRING else max(at_best, by_area)


def _apart(blobs: Floats) -> Floats:
    return lengths(blobs[:, None, [X, Y]] - blobs[:, [X, Y]])
