"""Telling users how far a job is, and sharing it among its stages."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

Progress = Callable[[str, float], None]
"""Takes the stage, in words for users, and the fraction of the whole job that is done. Cheap to call."""

OnFraction = Callable[[float], None]
"""Takes the fraction of one stage that is done."""


def no_progress(*reported: object) -> None:
    """Serves as either, where nobody is waiting."""


def between(progress: Progress, start: float, end: float) -> Progress:
    """For a part of the job that runs from the fraction `start` of it to `end`."""
    return lambda stage, fraction: progress(stage, start + fraction * (end - start))


def during(progress: Progress, stage: str, start: float = 0.0, end: float = 1.0) -> OnFraction:
    """As `between`, for a part that is one stage."""
    part = between(progress, start, end)
    return lambda fraction: part(stage, fraction)


@dataclass(frozen=True)
class Stages:
    progress: Progress
    weights: dict[str, float]  # in order, by their rough share of the time

    def __getitem__(self, name: str) -> Progress:
        before = sum(self.weights[stage] for stage in takewhile(name.__ne__, self.weights))
        total = sum(self.weights.values())
        return between(self.progress, before / total, (before + self.weights[name]) / total)
