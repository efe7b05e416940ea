"""The `out` folder: it gets a whole result or none, and keeps the user's own files."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from coverslip.errors import InputError

CONTENTS_FILE = ".coverslip-files.json"


def earlier_files(out: Path) -> set[Path]:
    """What an earlier run wrote into this folder, and a new one may replace."""
    contents = out / CONTENTS_FILE
    names = json.loads(contents.read_bytes()) if contents.exists() else []
    return {out / name for name in names if (out / name).resolve().is_relative_to(out.resolve())}


def withdraw(out: Path) -> None:
    """Delete what an earlier run wrote, and the folders that this leaves empty."""
    files = {*earlier_files(out), out / CONTENTS_FILE}
    for file in files:
        file.unlink(missing_ok=True)
    for folder in sorted({one for file in files for one in file.parents if one.is_relative_to(out)})[::-1]:
        with contextlib.suppress(OSError):
            folder.rmdir()


@contextlib.contextmanager
def staged(out: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """Give a folder to write into, whose files replace the earlier result once the block succeeds."""
    earlier = earlier_files(out)
    for path in inputs:
        if path in earlier:
            raise InputError(
                "The new result would replace this input.", "Choose another --out.", file=str(path)
            )
    is_new = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(prefix=".staging-", dir=out)
    except OSError as error:
        raise InputError(f"{error.strerror}.", "Choose another --out.", file=str(out)) from None
    try:
        with staging as folder:
            yield Path(folder)
            _publish(Path(folder), out, earlier)
    finally:
        if is_new and not any(out.iterdir()):
            out.rmdir()


def _publish(staging: Path, out: Path, earlier: set[Path]) -> None:
    names = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
    for name in names:
        if (out / name).exists() and out / name not in earlier:
            raise InputError(
                "The result would overwrite this file, which Coverslip did not write.",
                "Choose another --out.",
                file=str(out / name),
            )
    for path in earlier:
        path.unlink(missing_ok=True)
    (out / CONTENTS_FILE).write_text(json.dumps(names))
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(out / name)
