"""The child process: tasks in on standard input and events out on standard output, a line of JSON each."""

import errno
import gc
import json
import os
import signal
import threading
import time
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from typing import Any, BinaryIO

from pydantic import validate_call
from pydantic_core import to_json

from analysis.core.errors import InputError
from analysis.run.tasks import TASKS

SECONDS_BETWEEN_EVENTS = 0.1
# Imports and DICOM headers make many small objects. At Python's 700, collecting takes a tenth of a run.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # Libraries print to standard output, so the events get a descriptor of their own.
    events = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    while True:
        _serve(json.loads(requests.get()), events)


def _serve(request: dict[str, Any], events: BinaryIO) -> None:
    last_stage, last_time = "", 0.0

    def send(**event: Any) -> None:
        events.write(to_json(event, inf_nan_mode="null") + b"\n")
        events.flush()

    def progress(stage: str, share: float) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time > SECONDS_BETWEEN_EVENTS:
            last_stage, last_time = stage, time.monotonic()
            send(stage=stage, share=float(share))

    try:
        send(answer=_checked(request["task"])(progress, **request["arguments"]))
    except InputError as error:
        send(error=error.as_json())
    except MemoryError:
        send(exhausted="memory")
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        send(exhausted="disk")


@cache
def _checked(task: str) -> Callable[..., Any]:
    return validate_call(TASKS[task])


def _listen(requests: SimpleQueue[bytes]) -> None:
    """The parent holds our standard input open, so its end means that nobody is waiting any more."""
    for line in os.fdopen(os.dup(0), "rb"):  # not sys.stdin, whose lock Python takes as it exits
        requests.put(line)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
