"""A child that outlives its job for a while, so that the next one pays for no imports and no copying.

A file that took over a decoder could read whatever its process is given next. So a child serves one
owner alone, and ends before another's starts.
"""

import threading
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager

from coverslip.supervisor import Child, Limits
from webapp.jobs.scratch import scratch_folder

IDLE_SECONDS = 120.0


class KeptChild:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._held = ExitStack()
        self._kept: tuple[Hashable, Child] | None = None
        self._timer: threading.Timer | None = None

    @contextmanager
    def serving(self, owner: Hashable, limits: Limits) -> Iterator[Child]:
        """Its `scratch` folder is empty if it is new, and otherwise as the owner's last job left it."""
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if not self._kept or self._kept[0] != owner:
                self.end()
                folder = self._held.enter_context(scratch_folder())
                self._kept = owner, self._held.enter_context(Child(folder, limits))
            try:
                yield self._kept[1]
            finally:
                self._timer = threading.Timer(IDLE_SECONDS, self.end)
                self._timer.daemon = True
                self._timer.start()

    def end(self) -> None:
        """Stop the process, and delete its files."""
        with self._lock:
            self._kept = None
            self._held.close()
