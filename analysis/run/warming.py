"""Analysing a small synthetic sample, so that numba compiles now and not in someone's first job."""

import tempfile
from pathlib import Path

from analysis.core.contract import Analysis
from analysis.core.progress import Progress
from analysis.run.pipeline import analyze


def warm_up(analysis: Analysis, progress: Progress) -> None:
    with tempfile.TemporaryDirectory() as name:
        files = Path(name) / "files"
        files.mkdir()
        values = analysis.demo.generate(files, 1) | dict(analysis.warm_up_with)
        analyze(analysis, [files], Path(name) / "result", values, progress=progress)
