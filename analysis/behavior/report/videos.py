"""Sharing a job's progress among its stages, and encoding video beside the rest of the work."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeVar

from analysis.core.progress import Progress

Outcome = TypeVar("Outcome")
OnShare = Callable[[float], None]


@dataclass(frozen=True)
class Stages:
    report: Progress
    weights: dict[str, float]  # in order, by their rough share of the time

    def __getitem__(self, name: str) -> Progress:
        before = sum(self.weights[stage] for stage in takewhile(name.__ne__, self.weights))
        total = sum(self.weights.values())
        return lambda stage, share: self.report(stage, (before + share * self.weights[name]) / total)


class Chores:
    """A chore starts at once where there is a second thread, and otherwise when its outcome is asked for."""

    def __init__(self, pool: ThreadPoolExecutor | None) -> None:
        self.pool, self.abandoned = pool, False

    def start(self, work: Callable[[OnShare], Outcome]) -> Callable[[OnShare], Outcome]:
        if self.pool is None:
            return work
        done = 0.0

        def note(share: float) -> None:
            nonlocal done
            if self.abandoned:
                raise CancelledError
            done = share

        future = self.pool.submit(work, note)

        def outcome(on_share: OnShare) -> Outcome:
            while wait([future], 0.1).not_done:
                on_share(done)
            return future.result()

        return outcome


@contextmanager
def spare_threads(threads: int) -> Iterator[Chores]:
    """An error stops the chores, so that a refusal need not wait for them."""
    with ThreadPoolExecutor(2) as pool:
        chores = Chores(pool if threads > 1 else None)
        try:
            yield chores
        finally:
            chores.abandoned = True
