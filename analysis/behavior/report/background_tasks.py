"""Work that goes on beside the rest, where there is a second thread."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from analysis.core.progress import OnFraction

Outcome = TypeVar("Outcome")


class BackgroundTasks:
    """A task starts at once where there is a second thread, and otherwise when its outcome is asked for."""

    def __init__(self, pool: ThreadPoolExecutor | None) -> None:
        self.pool, self.abandoned = pool, False

    def start(self, work: Callable[[OnFraction], Outcome]) -> Callable[[OnFraction], Outcome]:
        if self.pool is None:
            return work
        done = 0.0

        def note(fraction: float) -> None:
            nonlocal done
            if self.abandoned:
                raise CancelledError
            done = fraction

        future = self.pool.submit(work, note)

        def outcome(on_fraction: OnFraction) -> Outcome:
            while wait([future], 0.1).not_done:
                on_fraction(done)
            return future.result()

        return outcome


@contextmanager
def background_tasks(threads: int) -> Iterator[BackgroundTasks]:
    """An error stops the tasks, so that a refusal need not wait for them."""
    with ThreadPoolExecutor(2) as pool:
        tasks = BackgroundTasks(pool if threads > 1 else None)
        try:
            yield tasks
        finally:
            tasks.abandoned = True
