"""Children that outlive their job for a while, so that the next one pays for no imports and no copying.

A file that took over a decoder could read whatever its process is given next. So a child serves one
owner alone.
"""

import threading
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager

from coverslip.supervisor import Child, Limits
from webapp.jobs.scratch import scratch_folder

IDLE_SECONDS = 120.0
MOST_IDLE = 2  # each holds a few hundred MB


class _Kept(ExitStack):
    """Closing it stops the process, and deletes its files."""

    def __init__(self, owner: Hashable, limits: Limits) -> None:
        super().__init__()
        self.owner = owner
        self.child = self.enter_context(Child(self.enter_context(scratch_folder()), limits))


class KeptChildren:
    """Safe from several threads."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._idle: dict[_Kept, threading.Timer] = {}  # the longest idle first

    @contextmanager
    def serving(self, owner: Hashable, limits: Limits) -> Iterator[Child]:
        """Its `scratch` folder is empty if it is new, and otherwise as the owner's last job left it."""
        with self._lock:
            if kept := next((one for one in self._idle if one.owner == owner), None):
                self._idle.pop(kept).cancel()
        kept = kept or _Kept(owner, limits)
        kept.child.limits = limits
        try:
            yield kept.child
        finally:
            timer = threading.Timer(IDLE_SECONDS, self._end, [kept])
            timer.daemon = True
            with self._lock:
                self._idle[kept] = timer
                timer.start()
                self.end_all(but=MOST_IDLE)

    def end_all(self, but: int = 0) -> None:
        """Of those that are idle. The last to have served are spared."""
        with self._lock:
            while len(self._idle) > but:
                self._end(next(iter(self._idle)))

    def _end(self, kept: _Kept) -> None:
        with self._lock:
            if timer := self._idle.pop(kept, None):
                timer.cancel()
                kept.close()
