"""The site's processes. `coverslip up` and `coverslip service` start the same ones."""

import contextlib
import http.client
import json
import os
import resource
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PYTHON = (sys.executable, "-P", "-m")


@dataclass(frozen=True)
class Program:
    command: list[str]
    environment: dict[str, str]


def web(data: Path, host: str, port: int, processes: int = 2) -> Program:
    _allow_many_open_files()
    counters = data / "metrics"
    shutil.rmtree(counters, ignore_errors=True)
    counters.mkdir()
    options = [f"--host={host}", f"--port={port}", f"--workers={processes}", "--respawn-failed-workers"]
    # A request that waits for a job holds a thread, and no database connection.
    options += ["--blocking-threads=600", "--backpressure=1000", "--workers-kill-timeout=10", "--no-ws"]
    tuning = {
        "COVERSLIP_DATABASE_POOL": "8",
        "OPENBLAS_NUM_THREADS": "1",
        # glibc would give each thread a heap of its own, and each would keep what its uploads once used.
        "MALLOC_ARENA_MAX": "2",
        "PROMETHEUS_MULTIPROC_DIR": str(counters),
    }
    command = [
        *PYTHON,
        "granian",
        "--interface=wsgi",
        "--log-level=warning",
        *options,
        "webapp.wsgi:application",
    ]
    return Program(command, os.environ | tuning)


def worker(name: str, queues: Sequence[str], concurrency: int) -> Program:
    options = [f"--hostname={name}", f"--queues={','.join(queues)}", f"--concurrency={concurrency}"]
    if set(queues) == {"quick"}:  # in one process, each of a form's jobs finds the child of the one before
        options.append("--pool=threads")
    options += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    command = [*PYTHON, "celery", "--app=webapp.jobs.broker", "--quiet", "worker", *options]
    return Program(command, os.environ | {"C_FORCE_ROOT": "1", "CELERY_SKIP_CHECKS": "1"})


def scheduler() -> Program:
    return Program([*PYTHON, "webapp.cli", "service", "scheduler"], dict(os.environ))


def _allow_many_open_files() -> None:
    """Each client and each file of a multipart request takes one, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))


def health_of(host: str, port: int) -> dict[str, bool]:
    """What `/healthz` says, or nothing if the web server does not answer."""
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    with (
        contextlib.suppress(OSError, ValueError, http.client.HTTPException),
        contextlib.closing(http.client.HTTPConnection(address, port, timeout=30)) as connection,
    ):
        connection.request("GET", "/healthz", headers={"Host": "localhost"})
        return dict(json.load(connection.getresponse()))
    return {}
