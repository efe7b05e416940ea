"""Compiling the analyses' numba code, once for each installed copy of them."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import platformdirs

import analysis
from analysis.core.registry import analyses
from coverslip.supervisor import Limits, run_task

ANNOUNCEMENT = "Compiling the analyses, once (about a minute)"


def _mark() -> Path:
    """numba compiles again when it or a source file changes, and the mark's name changes with them."""
    sources = sorted(Path(analysis.__file__).parent.rglob("*.py"))
    state = repr([version("numba"), *((path, path.stat().st_mtime) for path in sources)])
    return (
        platformdirs.user_cache_path("coverslip") / f"warm-{hashlib.sha256(state.encode()).hexdigest()[:16]}"
    )


def is_warm() -> bool:
    return _mark().exists()


def warm_up() -> None:
    with warming_up() as tasks:
        for task in tasks:
            task.result()


@contextmanager
def warming_up() -> Iterator[list[Future[None]]]:
    """Compile in the background. Leaving the block, as by Ctrl-C, stops what is unfinished."""
    has_left, unfinished = threading.Event(), set(analyses())

    def watch(stage: str, share: float) -> None:
        if has_left.is_set():
            raise CancelledError

    def one(name: str) -> None:
        watch("Starting", 0)
        with tempfile.TemporaryDirectory(prefix="coverslip-") as scratch:
            run_task("warm_up", {"analysis": name}, Path(scratch), Limits(1), watch)
        unfinished.remove(name)
        if not unfinished:
            _mark().parent.mkdir(parents=True, exist_ok=True)
            _mark().touch()

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            yield [pool.submit(one, name) for name in analyses()]
        finally:
            has_left.set()
