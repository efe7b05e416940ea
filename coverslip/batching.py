"""Analysing many samples on all cores, each core with a child that stays loaded."""

import contextlib
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from coverslip.destination import earlier_files, staged, withdraw
from coverslip.errors import AnalysisFailed, InputError
from coverslip.files import StrPath, absolute, as_values
from coverslip.progress import progress_bar
from coverslip.running import Values, analyze_in, ask, child_for, cores, written_to
from coverslip.studies import INDEX_FILE, SAMPLES_FOLDER, Study
from coverslip.supervisor import SECONDS_BETWEEN_CHECKS, Child, Watch

FINGERPRINT_FILE = ".coverslip-fingerprint"
SAMPLES_PER_CHILD = 250  # then it starts afresh, so that no library's leak can grow with the study


@dataclass(frozen=True)
class Request:
    analysis: str
    source: Path
    out: Path
    values: Values
    model: Path | None
    control: str
    plate_map: Path | None


@dataclass(frozen=True)
class Outcome:
    name: str
    error: str = ""
    is_unchanged: bool = False


def batch(
    analysis: str,
    source: StrPath,
    /,
    out: StrPath | None = None,
    *,
    control: str | None = None,
    plate_map: StrPath | None = None,
    model: StrPath | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    **parameters: object,
) -> Study:
    """Analyse the samples of a manifest, or each file and subfolder of a folder, and compare their groups.

    A sample that fails has its `error` in `samples`, and raises nothing. With the same `out`, a second run
    does only what is missing or changed.

    >>> coverslip.batch("motility", "samples.csv", out="study", control="placebo", fps=50).comparison
    """

    def run(to: Path) -> Study:
        folder, wells = (absolute(path) if path else None for path in (model, plate_map))
        group = "" if control is None else str(control)
        run_batch(
            Request(analysis, absolute(source), to, as_values(parameters), folder, group, wells),
            jobs,
            threads,
        )
        return Study(to)

    return written_to(out, run)


def run_batch(request: Request, jobs: int | None, threads: int | None) -> list[Outcome]:
    """Write the study's folder. `threads` is for all jobs together."""
    with child_for(1) as planner, progress_bar() as watch:
        samples = ask(planner, "plan_batch", asdict(request), watch)
        outcomes = _Queue(request, samples).finish(jobs, cores(threads), watch)
        for sample, outcome in zip(samples, outcomes, strict=True):
            sample["error"] = outcome.error
        with staged(request.out, [request.source]) as staging:
            about = {"analysis": request.analysis, "title": request.source.stem, "control": request.control}
            places = {"results": request.out / SAMPLES_FOLDER, "out": staging}
            ask(planner, "report_batch", about | places | {"samples": samples}, watch)
            index = {sample["name"]: sample["folder"] for sample in samples if not sample["error"]}
            (staging / INDEX_FILE).write_text(json.dumps(index))
    return outcomes


class _Queue:
    """The planned samples, which several threads take in turn."""

    def __init__(self, request: Request, samples: Sequence[Mapping[str, Any]]) -> None:
        self.request, self.samples = request, samples
        self.outcomes: dict[int, Outcome] = {}
        self.running: dict[int, float] = {}  # the fraction done
        self.is_abandoned = threading.Event()

    def finish(self, jobs: int | None, threads: int, watch: Watch) -> list[Outcome]:
        for index, sample in enumerate(self.samples):
            if sample["error"]:
                self._fail(index, sample["error"])
            elif _is_current(self._folder(index), sample["fingerprint"]):
                self.outcomes[index] = Outcome(sample["name"], is_unchanged=True)
        waiting = [index for index in range(len(self.samples)) if index not in self.outcomes]
        count, turns = max(1, min(cores(threads if jobs is None else jobs), len(waiting))), iter(waiting)
        with ThreadPoolExecutor(count) as pool:
            try:
                pending = {pool.submit(self._work, turns, max(1, threads // count)) for _ in range(count)}
                while pending:
                    ended, pending = wait(pending, SECONDS_BETWEEN_CHECKS, FIRST_EXCEPTION)
                    for worker in ended:
                        worker.result()
                    done, total = len(self.outcomes), len(self.samples)
                    watch(
                        f"{done:,} of {total:,} samples", (done + sum(self.running.copy().values())) / total
                    )
            finally:
                self.is_abandoned.set()
        return [self.outcomes[index] for index in range(len(self.samples))]

    def _work(self, turns: Iterator[int], threads: int) -> None:
        with child_for(threads) as child, contextlib.suppress(CancelledError):
            for served, index in enumerate(turns, 1):
                self._analyze(child, index)
                if served % SAMPLES_PER_CHILD == 0:
                    child.stop()

    def _analyze(self, child: Child, index: int) -> None:
        def watch(stage: str, share: float) -> None:
            if self.is_abandoned.is_set():
                raise CancelledError
            self.running[index] = share

        sample, request = self.samples[index], self.request
        paths, stamp = list(map(Path, sample["paths"])), {FINGERPRINT_FILE: sample["fingerprint"]}
        watch("Starting", 0)
        try:
            folder = self._folder(index)
            analyze_in(
                child,
                request.analysis,
                paths,
                folder,
                sample["values"],
                request.model,
                watch,
                stamp,
                sample["root"],
            )
            self.outcomes[index] = Outcome(sample["name"])
        except (InputError, AnalysisFailed) as error:
            first, *log = str(error).splitlines()
            self._fail(index, " ".join([first, *log[-1:]]))
        del self.running[index]

    def _fail(self, index: int, error: str) -> None:
        withdraw(self._folder(index))  # an earlier result would pass for that of today's files
        self.outcomes[index] = Outcome(self.samples[index]["name"], error)

    def _folder(self, index: int) -> Path:
        return self.request.out / SAMPLES_FOLDER / str(self.samples[index]["folder"])


def _is_current(folder: Path, fingerprint: str) -> bool:
    files = earlier_files(folder)
    is_whole = folder / FINGERPRINT_FILE in files and all(file.exists() for file in files)
    return is_whole and (folder / FINGERPRINT_FILE).read_text() == fingerprint
