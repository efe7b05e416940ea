"""The kinds of job. An app registers its own in a module named `work`."""

from collections.abc import Callable

from webapp.jobs.queue import KINDS, Kind
from webapp.jobs.queue_names import Queue
from webapp.jobs.run import WORK, Work


def job_kind(name: str, queue: Queue, *, for_managers: bool = False) -> Callable[[Work], Work]:
    """The work ends with `run.finishing()`. `for_managers` says who may cancel or retry it."""

    def register(work: Work) -> Work:
        KINDS[name], WORK[name] = Kind(queue, for_managers), work
        return work

    return register
