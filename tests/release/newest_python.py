"""Installs the wheel as the docs say, with no constraints, on the newest Python, and runs every analysis.

The suite runs at pinned versions on the oldest Python, so only this sees what a new library release breaks.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from webapp.local.programs import fetched

NEWEST = "3.14"
ROOT = Path(__file__).parents[2]

DRAW_SAMPLES = """
import json, pathlib
from analysis.core.registry import analyses

for name, analysis in analyses().items():
    pathlib.Path(name).mkdir()
    pathlib.Path(f"{name}.json").write_text(json.dumps(analysis.demo.generate(pathlib.Path(name), 1)))
"""
ANALYSE = """
import json, pathlib, platform
import coverslip

samples = sorted(pathlib.Path().glob("*.json"))
assert len(samples) >= 5
for path in samples:
    result = coverslip.analyze(path.stem, path.stem, threads=1, **json.loads(path.read_text()))
    assert len(result.findings) and any(m.value is not None for m in result.summary.values()), path.stem
    print(f"Python {platform.python_version()}: {path.stem} has {len(result.findings)} findings")
"""


def main():
    python = fetched(f"python-{NEWEST}", [f"python {NEWEST}.*", "pip"], lambda: None) / "python"
    with tempfile.TemporaryDirectory(prefix="coverslip-") as name:
        folder, programs = Path(name), Path(name) / "venv/bin"
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

        def run(*command):
            subprocess.run(command, cwd=folder, env=environment, check=True)

        # By way of the source archive, which leaves the checkout's node_modules to the linters.
        run(sys.executable, "-m", "build", "--quiet", "--outdir", folder, ROOT)
        run(python, "-m", "venv", programs.parent)
        run(programs / "pip", "install", "--quiet", "--no-compile", *folder.glob("*.whl"))
        run(programs / "python", "-c", DRAW_SAMPLES)
        run(programs / "python", "-c", "import webapp.settings, webapp.local.launcher, granian, typst")
        (folder / "analysis.py").write_text("raise SystemExit('The user’s own analysis.py was imported.')")
        run(programs / "python", "-c", ANALYSE)


if __name__ == "__main__":
    main()
