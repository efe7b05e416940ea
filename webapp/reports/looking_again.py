"""Giving a child a stored result's sample once more, with the same or other weights."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings

from coverslip.supervisor import TaskFailed
from webapp.jobs.run import Run
from webapp.reports.models import Result
from webapp.samples.uploads import lay_out


@contextmanager
def laid_out(run: Run, result: Result, weights: Path) -> Iterator[dict[str, Any]]:
    """The arguments that every such task takes. The task may write beside `root`, until the block ends."""
    with tempfile.TemporaryDirectory(dir=run.scratch) as name:
        yield {
            "analysis": result.sample.analysis,
            "root": lay_out(result.sample.files.all(), Path(name) / "files"),
            "values": result.document.provenance.parameters,
            "model": weights,
            "threads": settings.JOB_THREADS,
        }


@contextmanager
def unless_refused() -> Iterator[None]:
    """One sample that the weights refuse, or that breaks a decoder, must not stop the work on the rest."""
    try:
        yield
    except TaskFailed as failed:
        if failed.error["retryable"] and not failed.log:
            raise
