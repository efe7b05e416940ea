"""The work that a child process can be given. Arguments and answers are JSON.

Each task imports what it alone needs, since its start-up time is what a user waits for.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from analysis.core.contract import Progress
from analysis.core.inputs import InputFile, gather_inputs
from analysis.core.registry import get_analysis
from analysis.core.result import Result


def inspect(progress: Progress, analysis: str, root: Path, values: dict[str, Any]) -> Any:
    declared = get_analysis(analysis)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = gather_inputs([root], Path(scratch), root)
        return declared.steps.inspect(inputs, declared.parameters.parse(values))


def analyze(
    progress: Progress,
    analysis: str,
    paths: list[Path],
    out: Path,
    values: dict[str, Any],
    model: Path | None,
    threads: int,
    root: Path | None = None,
    ignore: frozenset[Path] = frozenset(),
    from_preset: frozenset[str] = frozenset(),
) -> Any:
    from analysis.run import pipeline

    result = pipeline.analyze(
        get_analysis(analysis),
        paths,
        out,
        values,
        model=model,
        threads=threads,
        progress=progress,
        root=root,
        ignore=ignore,
        from_preset=from_preset,
    )
    return result.model_dump(include={"summary", "warnings"}) | {"patient_id": result.patient_id}


def revisit(
    progress: Progress, result: Result, root: Path, findings: Path, keys: list[str], model: Path, threads: int
) -> Any:
    import polars as pl

    from analysis.run import pipeline

    rows = pl.scan_parquet(findings, glob=False).filter(pl.col("key").is_in(keys)).collect()
    return pipeline.revisit(result, root, rows, model, threads, progress)


def train(
    progress: Progress,
    analysis: str,
    manifest: Path,
    out: Path,
    values: dict[str, Any],
    model: Path | None,
    threads: int,
) -> Any:
    from analysis.run import pipeline

    return pipeline.train(
        get_analysis(analysis), manifest, out, values, model=model, threads=threads, progress=progress
    )


def retrain(progress: Progress, analysis: str, examples: Path, model: Path, out: Path, name: str) -> Any:
    from analysis.learn.examples import Examples
    from analysis.learn.retraining import retrain as retrain_model

    return retrain_model(analysis, Examples.load(examples), model, out, name, progress)


def read_manifest(progress: Progress, analysis: str, root: Path, name: str) -> Any:
    from analysis.run.archive import read_archive

    return read_archive(get_analysis(analysis), InputFile(root / name, name), within=root)


TASKS: dict[str, Callable[..., Any]] = {
    task.__name__: task for task in (inspect, analyze, revisit, train, retrain, read_manifest)
}
