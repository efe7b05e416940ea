"""Each analysis on a usual input and on ten times as much, by command and from upload to report."""

import contextlib
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import psutil

from analysis.core.registry import analyses
from benchmarks.common import print_table, write_sample
from tests.support.live_site import COVERSLIP, Client, live_site

REPEATS = {1: 3, 10: 1}


def measured(action: Callable[[], object]) -> tuple[float, int]:
    """The seconds, and the most memory that an analysis's process held meanwhile."""
    readings, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error, OSError, IndexError):
                    if "analysis.run.child" in process.cmdline():
                        status = Path(f"/proc/{process.pid}/status").read_text()
                        readings.append(1024 * int(status.split("VmHWM:")[1].split()[0]))

    threading.Thread(target=watch, daemon=True).start()
    started = time.monotonic()
    action()
    done.set()
    return time.monotonic() - started, max(readings)


def row(client: Client, name: str, times: int, folder: Path) -> list[object]:
    files = folder / "files"
    paths, values = write_sample(name, times, files)
    settings = [f"--set={key}={value}" for key, value in values.items()]

    def by_command() -> None:
        command = [*COVERSLIP, "analyze", name, str(files), f"--out={folder / 'out'}", *settings]
        subprocess.run(command, check=True, capture_output=True)

    def by_site() -> None:
        job = client.finished(client.submit(name, paths, values), 3600)
        client.call("GET", f"reports/{job['report']}/")

    runs = []
    for _ in range(REPEATS[times]):
        runs.append((*measured(by_command), *measured(by_site)))
        time.sleep(2)  # for the site to embed the findings
    command, command_memory, site, site_memory = map(median, zip(*runs, strict=True))
    size = sum(path.stat().st_size for path in paths) / 1e6
    costs = [
        f"{s:.1f} s, {memory / 1e6:,.0f} MB" for s, memory in ((command, command_memory), (site, site_memory))
    ]
    return [name, f"{times}x, {size:.0f} MB", *costs, f"{site - command:+.1f} s"]


def main() -> None:
    subprocess.run([*COVERSLIP, "warm-up"], check=True)
    helps = [
        measured(lambda: subprocess.run([*COVERSLIP, "--help"], capture_output=True))[0] for _ in range(5)
    ]
    print(f"`coverslip --help` takes {median(helps):.2f} s.")
    with tempfile.TemporaryDirectory() as folder, live_site(Path(folder) / "data") as site:
        client = site.add_user("benchmark", "Benchmark", "member")
        rows = (
            row(client, name, times, Path(folder) / f"{name}-{times}")
            for name in sys.argv[1:] or analyses()
            for times in REPEATS
        )
        print_table(
            "Analyses", ["Analysis", "Input", "By command", "Upload to report", "The site adds"], rows
        )


if __name__ == "__main__":
    main()
