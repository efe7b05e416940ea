"""Run the benchmarks that are named, or all of them, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = (
    "serving",
    "load",
    "faults",
    "paths",
    "batch",
    "study",
    "review",
    "motility",
    "histology",
    "localization",
    "prostate",
    "behavior",
    "robustness",
    "retraining",
    "search",
)

chosen = sys.argv[1:] or BENCHMARKS
if not set(chosen) <= set(BENCHMARKS):
    sys.exit(f"Choose from: {', '.join(BENCHMARKS)}.")
failed = [name for name in chosen if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])]
sys.exit(f"These did not finish: {', '.join(failed)}." if failed else 0)
