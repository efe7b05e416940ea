"""Django's storage, which is all that the web server and the workers share, with what it lacks."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol, cast

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

BLOCK_BYTES = 512 * 1024


class StorageAway(Exception):
    """The storage did not answer. The same call may work later."""


class Store(Protocol):
    def put(self, path: Path, key: str, *, move: bool) -> None:
        """Once this returns, the file outlives a power cut. With `move`, `path` is then gone."""

    def fetch(self, key: str, target: Path) -> None:
        """Make a stored file readable at `target`, in a folder that exists."""

    def blocks(self, key: str, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """A file that cannot be read raises here, and not at the first block."""

    def remove(self, prefix: str) -> None:
        """Delete the file or the folder, if there is one."""

    def prepare(self) -> None:
        """Create what holds the files, if need be."""


storage = cast(Store, default_storage)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)  # a hard one, since readers refuse a symbolic link that leaves its folder
    except OSError:
        shutil.copyfile(source, target)


class _Movable(File):  # type: ignore[type-arg]
    """Django renames such a file, and does not copy it."""

    def temporary_file_path(self) -> str:
        return str(self.name)


class Disk(FileSystemStorage):
    def __init__(self) -> None:
        super().__init__(allow_overwrite=True)

    def put(self, path: Path, key: str, *, move: bool) -> None:
        with path.open("rb") as content:
            stored = Path(self.path(self.save(key, _Movable(content) if move else File(content))))
        for written in (stored, stored.parent):
            descriptor = os.open(written, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def fetch(self, key: str, target: Path) -> None:
        link_or_copy(Path(self.path(key)), target)

    def blocks(self, key: str, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        size = self.size(key)
        end = min(size, stop or size)

        def read() -> Iterator[bytes]:
            with self.open(key) as file:
                file.seek(start)
                while block := file.read(min(BLOCK_BYTES, end - file.tell())):
                    yield block

        return read()

    def remove(self, prefix: str) -> None:
        path = Path(self.path(prefix))
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    def prepare(self) -> None:
        Path(self.location).mkdir(mode=0o700, parents=True, exist_ok=True)
