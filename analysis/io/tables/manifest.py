"""What the tables that list files for training or importing have in common."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile


@contextmanager
def on_line(manifest: InputFile, line: int) -> Iterator[None]:
    """A refusal in the block names the manifest and the line."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Line {line}: {error.message}", file=manifest.name, code=error.code) from None


def names_in(cell: str | None) -> list[str]:
    return [name.strip().replace("\\", "/") for name in re.split(r"[;|\n]", cell or "") if name.strip()]


def paths_in(manifest: InputFile, cell: str | None, within: Path | None = None) -> list[Path]:
    """The files and folders that a cell names. With `within`, none may lie outside that folder."""
    paths = []
    for name in names_in(cell):
        path = manifest.path.parent / name
        try:
            is_there = path.exists() and (within is None or path.resolve().is_relative_to(within.resolve()))
        except OSError:
            is_there = False
        if not is_there:
            raise InputError(
                "There is no such file or folder.", "Give its path from the manifest's folder.", file=name
            )
        paths.append(path)
    return paths
