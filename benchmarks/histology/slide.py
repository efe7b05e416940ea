"""Time and memory up to 100 mm², and the viewer on the largest: `python -m benchmarks.histology.slide`."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from analysis.core.findings import FINDINGS_FILE
from analysis.core.result import RESULT_FILE, Result
from analysis.histology.declaration import ANALYSIS
from benchmarks.common import print_table
from benchmarks.histology.mosaic import write_mosaic
from benchmarks.publishing import publish, publish_table
from tests.support.chromium import chromium, chromium_program
from tests.support.viewer import serve_viewer

TILES_ACROSS = (4, 12, 40)
_PAN = """async () => {
  const canvas = document.querySelector(".pane canvas");
  const times = [];
  for (let frame = 0; frame < 120; frame++) {
    canvas.dispatchEvent(new KeyboardEvent("keydown", {key: frame % 20 < 10 ? "ArrowRight" : "ArrowLeft"}));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


def usage_of(
    command: Sequence[object], environment: Mapping[str, str] | None = None
) -> resource.struct_rusage:
    child = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, env={**os.environ, **(environment or {})}
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed.")
    return usage


def cpu_seconds(usage: resource.struct_rusage) -> float:
    return usage.ru_utime + usage.ru_stime


def run_command(slide: Path, out: Path, threads: int) -> resource.struct_rusage:
    program = Path(sys.executable).with_name("coverslip")
    return usage_of([program, "analyze", "histology", slide, "--out", out, "--threads", threads])


def analyse(slide: Path, out: Path) -> list[object]:
    usage = run_command(slide, out, 2)
    result = Result.model_validate_json((out / RESULT_FILE).read_bytes())
    findings, mm2 = pl.read_parquet(out / FINDINGS_FILE), float(result.summary["tissue_area"].value or 0)
    started = time.process_time()
    ANALYSIS.summarize(findings, result.facts, ANALYSIS.parameters())
    summarizing, seconds = time.process_time() - started, cpu_seconds(usage)
    disk = sum(path.stat().st_size for path in out.rglob("*"))
    return [
        mm2,
        f"{len(findings):,}",
        round(seconds),
        seconds / mm2,
        usage.ru_maxrss * 1024 / 1e9,
        round(disk / 1e6),
        disk / 1e6 / mm2,
        summarizing,
    ]


def time_viewer(out: Path) -> None:
    if not chromium_program():
        return print("\nThe viewer was not timed: Chromium is not on PATH.")
    rows = []
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1100, "height": 900})
        served = serve_viewer(page, ANALYSIS, out)
        for steps in (0, 5, 3, 4):
            for _ in range(steps):
                page.get_by_label("Zoom in").click()
            page.wait_for_timeout(3000)
            gaps = np.diff(page.evaluate(_PAN))
            shown = (
                page.locator(".stage").get_attribute("data-mode"),
                page.locator(".scale-bar").inner_text(),
            )
            rows.append(
                [*shown, *np.percentile(gaps, [50, 95]).tolist(), sum(size for _, size in served) / 1e6]
            )
    header = ["Shows", "Scale bar", "Median frame (ms)", "95th percentile", "MB fetched so far"]
    print_table("Panning the largest slide in headless Chromium, without a GPU", header, rows)


def time_threads(folder: Path) -> None:
    """By the clock, so the machine must be idle."""
    slide, seconds = write_mosaic(folder / "threads.tif", TILES_ACROSS[1]), []
    for threads in (1, 2):
        started = time.monotonic()
        run_command(slide, folder / "threads", threads)
        seconds.append(time.monotonic() - started)
    publish("histology/threads", f"{seconds[0] / seconds[1]:.2f} times")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        time_threads(Path(folder))
        rows = []
        for across in TILES_ACROSS:
            out = Path(folder) / str(across)
            rows.append(analyse(write_mosaic(out.with_suffix(".tif"), across), out))
        header = [
            "Tissue (mm²)",
            "Nuclei",
            "CPU s",
            "CPU s / mm²",
            "Peak GB",
            "Result MB",
            "MB / mm²",
            "Summary CPU s",
        ]
        publish_table("histology/slides", header, rows)
        time_viewer(out)


if __name__ == "__main__":
    main()
