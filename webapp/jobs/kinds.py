"""The kinds of job. An app registers its own in a module named `work`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from webapp.jobs.run import Run

Queue = Literal["quick", "analysis", "long", "import"]
QUEUES: tuple[Queue, ...] = get_args(Queue)
Work = Callable[["Run"], None]


@dataclass(frozen=True)
class Kind:
    queue: Queue
    work: Work
    for_managers: bool


KINDS: dict[str, Kind] = {}


def job_kind(name: str, queue: Queue, *, for_managers: bool = False) -> Callable[[Work], Work]:
    """The work ends with `run.finishing()`. `for_managers` says who may cancel or retry it."""

    def register(work: Work) -> Work:
        KINDS[name] = Kind(queue, work, for_managers)
        return work

    return register
