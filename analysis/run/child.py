"""The child process: one task in on standard input, and lines of JSON events out on standard output."""

import errno
import json
import os
import signal
import sys
import threading
import time
from typing import Any

from pydantic import validate_call
from pydantic_core import to_json

from analysis.core.errors import InputError
from analysis.run.tasks import TASKS

SECONDS_BETWEEN_EVENTS = 0.1


def main() -> None:
    # Libraries print to standard output, so the events get a descriptor of their own.
    events = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    request = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    last_stage, last_time = "", 0.0

    def send(**event: Any) -> None:
        events.write(to_json(event, inf_nan_mode="null") + b"\n")
        events.flush()

    def progress(stage: str, share: float) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time > SECONDS_BETWEEN_EVENTS:
            last_stage, last_time = stage, time.monotonic()
            send(stage=stage, share=float(share))

    task = validate_call(TASKS[request["task"]])
    try:
        send(answer=task(progress, **request["arguments"]))
    except InputError as error:
        send(error=error.as_json())
    except MemoryError:
        send(exhausted="memory")
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        send(exhausted="disk")


def _end_with_parent() -> None:
    """The parent holds our standard input open, so its end means that nobody is waiting any more."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
