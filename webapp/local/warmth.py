"""Compiling the analyses' numba code, once for each installed copy of them."""

import hashlib
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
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
    def one(name: str) -> None:
        with tempfile.TemporaryDirectory(prefix="coverslip-") as scratch:
            run_task("warm_up", {"analysis": name}, Path(scratch), Limits(1), lambda stage, share: None)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(one, analyses()))
    _mark().parent.mkdir(parents=True, exist_ok=True)
    _mark().touch()
