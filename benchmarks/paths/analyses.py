"""Each analysis on a usual input and on ten times as much, through each interface.

Given the names of analyses, it takes only those, and leaves the docs as they are.
"""

import contextlib
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import psutil

import coverslip
from analysis.core.registry import analyses
from benchmarks.common import print_table, write_sample
from benchmarks.publishing import publish, publish_table
from coverslip.connection import Connection
from coverslip.uploading import Uploader
from tests.support.live_site import COVERSLIP, Client, live_site

REPEATS = {1: 3, 10: 1}
HEADER = (
    "Analysis",
    "Input",
    "Command",
    "Peak memory",
    "Python",
    "API",
    "`Client`",
    "Inspection; preview; next",
)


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
    taken = seconds(action)
    done.set()
    return taken, max(readings)


def seconds(action: Callable[[], object]) -> float:
    started = time.monotonic()
    action()
    return time.monotonic() - started


def row(client: Client, name: str, times: int, folder: Path) -> list[object]:
    files = folder / "files"
    paths, values = write_sample(name, times, files)

    def by_command() -> None:
        settings = [f"--set={key}={value}" for key, value in values.items()]
        command = [*COVERSLIP, "analyze", name, str(files), f"--out={folder / 'out'}", *settings]
        subprocess.run(command, check=True, capture_output=True)

    def by_api() -> None:
        job = client.finished(client.submit(name, paths, values), 3600)
        client.call("GET", f"reports/{job['report']}/")

    def look(resource: str) -> None:
        body = {"analysis": name, "uploads": uploads, "parameters": values}
        if (job := client.finished(client.call("POST", resource, json=body)["job"]))["error"]:
            raise RuntimeError(job["error"])

    def median_of(action: Callable[[], object], rest: float = 0) -> str:
        runs = []
        for _ in range(REPEATS[times]):
            runs.append(seconds(action))
            time.sleep(rest)
        return f"{median(runs):.1f} s"

    command, memory = zip(*(measured(by_command) for _ in range(REPEATS[times])), strict=True)
    in_python = median_of(lambda: coverslip.analyze(name, files, **values))
    site = coverslip.Client(client.site, client.token)
    # After a report, the site embeds its findings.
    on_site = [median_of(one, rest=1) for one in (by_api, lambda: site.analyze(name, files, **values))]
    uploader = Uploader(Connection(client.site, client.token, patience=0))
    uploads = uploader.send([files], lambda stage, share: None)
    uploader.forget()
    return [
        name.capitalize(),
        f"{times}x, {sum(path.stat().st_size for path in paths) / 1e6:.0f} MB",
        f"{median(command):.1f} s",
        f"{max(memory) / 1e6:,.0f} MB",
        in_python,
        *on_site,
        "; ".join(f"{seconds(partial(look, one)):.1f}" for one in ("inspections/", "previews/", "previews/"))
        + " s",
    ]


def main(names: Sequence[str] = ()) -> None:
    subprocess.run([*COVERSLIP, "warm-up"], check=True)
    with tempfile.TemporaryDirectory() as folder, live_site(Path(folder) / "data") as site:
        client = site.add_user("benchmark", "Benchmark", "member")
        rows = [
            row(client, name, times, Path(folder) / f"{name}-{times}")
            for name in names or analyses()
            for times in REPEATS
        ]
    if names:
        return print_table("Analyses", HEADER, rows)
    publish_table("site/analyses", HEADER, rows)
    helps = [seconds(lambda: subprocess.check_output([*COVERSLIP, "--help"])) for _ in range(5)]
    timer = "import time; start = time.perf_counter(); import coverslip; print(time.perf_counter() - start)"
    imports = [float(subprocess.check_output([sys.executable, "-c", timer])) for _ in range(5)]
    publish("site/help", f"{median(helps):.2f} s")
    publish("site/import", f"{median(imports):.2f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
