"""Processor time on one thread against trackpy, and peak memory against the video's length."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from analysis.motility.declaration import ANALYSIS
from analysis.motility.detection.imaging_profile import Stated
from analysis.motility.model import load_detector
from analysis.motility.tracking.field import track_field
from benchmarks.motility import sizes
from benchmarks.motility.detection import VISEM
from benchmarks.publishing import publish, publish_table
from tests.support import motility as data

# A child's peak memory starts from its parent's, so a small process goes in between.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def run() -> None:
    from benchmarks.motility.peers import PHASE_CONTRAST, trackpy_figures, trackpy_tracks

    detector = load_detector(ANALYSIS.starter_model)
    # Both compile on first use.
    track_field(data.svia_video(data.CLIPS[0]), detector, Stated())
    trackpy_tracks(islice(data.visem_video(sizes.LONG_DONOR).frames(), 10), PHASE_CONTRAST)
    video = data.visem_video(sizes.LONG_DONOR)
    decoding = _seconds(lambda: sum(1 for _ in video.frames()))
    tracking = _seconds(lambda: track_field(video, detector, VISEM))
    scope = video.stated_frames or 0, data.VISEM_UM_PER_PX, data.VISEM_FPS
    peer = _seconds(lambda: trackpy_figures(trackpy_tracks(video.frames(), PHASE_CONTRAST), *scope))
    with tempfile.TemporaryDirectory() as folder:
        command, _ = _analyze(video.file.path, Path(folder))
    rows = [
        [name, seconds, f"{seconds / decoding:.1f}×", f"{peer / seconds:.1f}×"]
        for name, seconds in (
            ("Decode, detect and link", tracking),
            ("`coverslip analyze`", command),
            ("trackpy, to concentration and motility", peer),
        )
    ]
    publish_table("motility/times", ["", "Seconds", "Over decoding", "Faster than trackpy"], rows)
    publish(
        "motility/speed", f"{peer / command:.0f}× as fast as a trackpy script that gives the same figures"
    )


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def run_memory() -> None:
    measured = []
    with tempfile.TemporaryDirectory() as folder:
        for repeats in (1, 10):
            sizes.write(Path(folder), repeats)
            measured.append(_analyze(Path(folder) / "video.mp4", Path(folder) / str(repeats)))
    rows = [
        [name, f"{seconds:.1f}", round(peak), f"{peak / measured[0][1]:.2f}×"]
        for name, (seconds, peak) in zip(("30 s", "5 min"), measured, strict=True)
    ]
    publish_table("motility/memory", ["Video", "Processor seconds", "MB", "Against 30 s"], rows)


def _analyze(video: Path, out: Path) -> tuple[float, float]:
    """The whole command's processor seconds, and its largest process's MB."""
    command = [
        str(Path(sys.executable).with_name("coverslip")),
        "analyze",
        "motility",
        str(video),
        "--out",
        str(out),
    ]
    settings = [
        "--set",
        f"um_per_px={data.VISEM_UM_PER_PX}",
        "--set",
        f"fps={data.VISEM_FPS}",
        "--threads",
        "1",
    ]
    used = subprocess.run(
        [sys.executable, "-c", _METER, *command, *settings], capture_output=True, check=True
    )
    seconds, peak = map(float, used.stdout.split())
    return seconds, peak / (1024**2 if sys.platform == "darwin" else 1024)
