"""What the release 2c04ed9 stored, as `make_data.py` packed it."""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest

RELEASE = "2c04ed9"
HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Model folders hold copies of the release's starters, which come from git's history."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(HERE / "released.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    contents = json.loads((folder / "backup/backup.json").read_text())
    for name, starter in json.loads((folder / "starters.json").read_text()).items():
        shown = subprocess.run(["git", "show", f"{RELEASE}:{starter}"], cwd=HERE, capture_output=True)
        if shown.returncode:
            contents["digests"].pop(name.removeprefix("backup/"), None)
            (folder / "lacks-history").touch()
        else:
            (folder / name).write_bytes(shown.stdout)
    (folder / "backup/backup.json").write_text(json.dumps(contents))
    return folder


@pytest.fixture
def whole_models(released):
    if (released / "lacks-history").exists():
        pytest.skip(f"needs the commit {RELEASE}, which a shallow clone lacks")
