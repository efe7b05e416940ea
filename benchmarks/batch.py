"""`coverslip batch` against a shell loop over `coverslip analyze`, and the time to import the interface."""

import contextlib
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import print_table
from tests.support.live_site import COVERSLIP

SAMPLES = 200
SETTINGS = ("--set", "fps=50", "--set", "um_per_px=0.5")


def write_samples(folder: Path, count: int) -> list[Path]:
    """Synthetic tables of 40 cells, each followed for 2 s."""
    folder.mkdir()
    for seed in range(count):
        random = np.random.default_rng(seed)
        steps = random.normal(0, 0.5, (40, 1, 2)) + random.normal(0, 0.7, (40, 100, 2))
        places = random.uniform(100, 500, (40, 1, 2)) + steps.cumsum(axis=1)
        rows = np.column_stack([*np.indices((40, 100)).reshape(2, -1), places.reshape(-1, 2)])
        np.savetxt(folder / f"{seed}.csv", rows, "%d,%d,%.2f,%.2f", header="track,frame,x,y", comments="")
    return sorted(folder.iterdir())


def run(commands: Sequence[Sequence[str | Path]]) -> list[float]:
    """Seconds on the clock and on processors, and the most megabytes that the processes held together."""
    started, before, peak = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), 0
    for command in commands:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with contextlib.suppress(psutil.Error, subprocess.TimeoutExpired):
                    held = sum(one.memory_info().rss for one in psutil.Process().children(recursive=True))
                    peak = max(peak, held)
                    process.wait(0.1)
        assert process.returncode == 0, command
    return [
        time.monotonic() - started,
        sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before,
        peak / 1e6,
    ]


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def batch(name: str) -> list[float]:
            return run(
                [[*COVERSLIP, "batch", "motility", folder / name, "--out", folder / f"{name}-out", *SETTINGS]]
            )

        write_samples(folder / "few", count // 10)
        files = write_samples(folder / "many", count)
        loop: list[list[str | Path]] = [
            [*COVERSLIP, "analyze", "motility", file, "--out", folder / "loop" / file.stem, *SETTINGS]
            for file in files
        ]
        rows: list[list[object]] = [
            [f"`batch`, {count // 10} samples", *batch("few")],
            [f"`batch`, {count} samples", *batch("many")],
            ["The same again, with nothing changed", *batch("many")],
            [f"A loop over `analyze`, {count} samples", *run(loop)],
        ]
    print_table("Many short samples", ["", "Seconds", "Processor seconds", "Peak MB"], rows)
    timer = "import time; start = time.perf_counter(); import coverslip; print(time.perf_counter() - start)"
    seconds = [float(subprocess.check_output([sys.executable, "-c", timer])) for _ in range(9)]
    print_table(
        "The Python interface", ["", "Median seconds"], [["`import coverslip`", float(np.median(seconds))]]
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else SAMPLES)
