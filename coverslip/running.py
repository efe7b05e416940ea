"""Analysing one sample and training a model, each in a child process."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from coverslip.destination import earlier_files, staged
from coverslip.errors import InputError, error_from
from coverslip.files import StrPath, absolute, as_files, as_values
from coverslip.progress import progress_bar
from coverslip.results import FolderResult
from coverslip.supervisor import Child, Limits, TaskFailed, Watch

Owner = TypeVar("Owner")
Values = Mapping[str, object]


@dataclass(frozen=True)
class Model:
    """A trained model. Give it, or its `folder`, as `model`."""

    folder: Path
    card: dict[str, Any]

    @property
    def scores(self) -> dict[str, float]:
        return {score["name"]: score["value"] for score in self.card["scores"]}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<{self.card['analysis']} model in {self.folder}: {self.scores}>"


def analyze(
    analysis: str,
    /,
    *inputs: object,
    out: StrPath | None = None,
    model: StrPath | None = None,
    threads: int | None = None,
    **parameters: object,
) -> FolderResult:
    """Analyse one sample, whose inputs are files, folders, zips, NumPy arrays or data frames.

    Without `out`, the result's folder is deleted with the result. Raises `InputError` for refused input.

    >>> coverslip.analyze("histology", "slide.svs", out="result").table("nuclei")
    """
    with tempfile.TemporaryDirectory(prefix="coverslip-") as scratch:
        paths, values = as_files(inputs, Path(scratch)), as_values(parameters)
        return written_to(out, lambda to: analyze_files(analysis, paths, to, values, model, threads))


def train(
    analysis: str,
    manifest: StrPath,
    /,
    out: StrPath | None = None,
    *,
    model: StrPath | None = None,
    threads: int | None = None,
    **parameters: object,
) -> Model:
    """Train a model on the examples that a manifest lists, starting from `model` or the starter."""
    path, values = absolute(manifest), as_values(parameters)
    return written_to(out, lambda to: Model(to, train_model(analysis, path, to, values, model, threads)))


def analyze_files(
    analysis: str,
    paths: Sequence[Path],
    out: Path,
    values: Values,
    model: StrPath | None,
    threads: int | None,
) -> FolderResult:
    with child_for(cores(threads)) as child, progress_bar() as watch:
        analyze_in(child, analysis, paths, out, values, model, watch)
    return FolderResult(out)


def analyze_in(
    child: Child,
    analysis: str,
    paths: Sequence[Path],
    out: Path,
    values: Values,
    model: StrPath | None,
    watch: Watch,
    beside: Mapping[str, str] = {},
    root: Path | None = None,
) -> None:
    """`beside` holds the texts of further files, which are published with the result."""
    with staged(out, paths) as staging:
        arguments = _arguments(child, analysis, staging, values, model)
        ask(
            child,
            "analyze",
            arguments | {"paths": paths, "root": root, "ignore": list(earlier_files(out))},
            watch,
        )
        for name, text in beside.items():
            (staging / name).write_text(text)


def train_model(
    analysis: str, manifest: Path, out: Path, values: Values, model: StrPath | None, threads: int | None
) -> dict[str, Any]:
    """Give the model's card."""
    with staged(out, [manifest]) as staging, child_for(cores(threads)) as child, progress_bar() as watch:
        arguments = _arguments(child, analysis, staging, values, model)
        return dict(ask(child, "train", arguments | {"manifest": manifest}, watch))


def ask(child: Child, task: str, arguments: Mapping[str, object], watch: Watch) -> Any:
    try:
        return child.run(task, arguments, watch)
    except TaskFailed as failed:
        raise error_from(failed.error, failed.log) from None


@contextmanager
def child_for(threads: int) -> Iterator[Child]:
    with (
        tempfile.TemporaryDirectory(prefix="coverslip-") as scratch,
        Child(Path(scratch), Limits(threads)) as child,
    ):
        yield child


def cores(wanted: int | None) -> int:
    """All that this process may use, unless a number is given."""
    if wanted is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if wanted < 1:
        raise InputError("threads and jobs must be 1 or more.", code="bad_parameter")
    return int(wanted)


def written_to(out: StrPath | None, write: Callable[[Path], Owner]) -> Owner:
    """Without `out`, the folder is a temporary one that lasts as long as what `write` gives."""
    if out is not None:
        return write(absolute(out))
    folder = Path(tempfile.mkdtemp(prefix="coverslip-"))
    try:
        owner = write(folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return owner


def _arguments(
    child: Child, analysis: str, out: Path, values: Values, model: StrPath | None
) -> dict[str, object]:
    folder, threads = model and absolute(model), child.limits.threads
    return {"analysis": analysis, "out": out, "values": values, "model": folder, "threads": threads}
