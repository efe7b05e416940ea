"""Jobs' scratch folders. Each is locked while in use, so any worker on the disk can clear the dead ones."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings


def free_bytes() -> int:
    return shutil.disk_usage(settings.SCRATCH_DIR).free


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with _locked(Path(settings.SCRATCH_DIR), fcntl.LOCK_SH) as root:
        folder = Path(tempfile.mkdtemp(dir=settings.SCRATCH_DIR))
        with _locked(folder, fcntl.LOCK_EX):
            fcntl.flock(root, fcntl.LOCK_UN)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned() -> None:
    root = Path(settings.SCRATCH_DIR)
    with _locked(root, fcntl.LOCK_EX):  # so that no folder is listed between being made and being locked
        folders = list(root.iterdir())
    for folder in folders:
        with suppress(BlockingIOError, FileNotFoundError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield descriptor
    finally:
        os.close(descriptor)
