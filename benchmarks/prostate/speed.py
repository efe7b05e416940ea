"""From a DICOM zip to a result folder on one thread, in CPU time, beside the parts of the published route."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import nn

from analysis.prostate.declaration import ANALYSIS
from analysis.prostate.training.networks import resnet10
from analysis.run import pipeline
from benchmarks.common import print_table
from benchmarks.prostate import data, sizes

ROUNDS = 2


def best_time(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    times = []
    for _ in range(ROUNDS):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def children_time() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def speed() -> None:
    archive = data.folder() / "dicom/ProstateX-0000.zip"
    with tempfile.TemporaryDirectory() as out:
        ours = best_time(lambda: pipeline.analyze(ANALYSIS, [archive], Path(out)))
        synthetic = []
        for times in (1, 10):
            sizes.write(folder := Path(out) / f"export-{times}", times)
            seconds = best_time(partial(pipeline.analyze, ANALYSIS, [folder], Path(out) / "result"))
            synthetic.append((f"Coverslip, a synthetic export of {144 * times:,} files", seconds))
        command = [
            sys.executable,
            "-c",
            "from webapp.cli import main; main()",
            "analyze",
            "prostate",
            str(archive),
        ]
        command += ["--out", f"{out}/cold", "--threads", "1"]
        cold = best_time(lambda: subprocess.run(command, check=True, capture_output=True), children_time)
    torch.set_num_threads(1)
    published = resnet10(64).eval()
    published[0] = nn.Conv3d(1, 64, 7, 2, 3, bias=False)
    with torch.no_grad():
        parts = {"ResNet10, three passes": 3 * best_time(lambda: published(torch.zeros(1, 1, 24, 144, 144)))}
    rows: list[tuple[str, object]] = [
        ("Coverslip, libraries loaded", ours),
        ("Coverslip, the whole command", cold),
    ]
    if peer := os.environ.get("COVERSLIP_PEER_PYTHON"):
        command = [peer, "-I", str(Path(__file__).with_name("reading_peer.py")), str(archive), "4", "7", "8"]
        parts["SimpleITK reading"] = min(float(subprocess.check_output(command)) for _ in range(ROUNDS))
        rows += [*parts.items(), ("Ratio, libraries loaded", f"{sum(parts.values()) / ours:.2f}x")]
        loading = sum(
            best_time(partial(subprocess.run, [python, "-c", f"import {module}"], check=True), children_time)
            for python, module in ((peer, "SimpleITK"), (sys.executable, "torch"))
        )
        rows.append(("Peer's start and imports", loading))
        rows.append(("Ratio, whole commands", f"{(sum(parts.values()) + loading) / cold:.2f}x"))
    else:
        rows.append(("Peer", "set COVERSLIP_PEER_PYTHON to a Python with SimpleITK and picai_eval"))
    print_table("DICOM zip to result", ["", "CPU seconds"], [*rows, *synthetic])
