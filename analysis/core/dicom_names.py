"""Scanners and archives put patients' names in the paths of DICOM files, so those are kept nowhere."""

import contextlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from natsort import natsorted

MAX_ZIP_INDEX_BYTES = 16 * 1024**2
ZIP_MEMBERS_TRIED = 100


class _SmallReads(io.FileIO):
    """zipfile reads a zip's whole index at once, whatever size the zip claims for it."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(
            MAX_ZIP_INDEX_BYTES if size is None or size < 0 else min(size, MAX_ZIP_INDEX_BYTES)
        )


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return _starts_as_dicom(file)


def holds_dicom(path: Path) -> bool:
    """Also true of a zip of DICOM files, which an archive names after its patient."""
    if is_dicom(path):
        return True
    with contextlib.suppress(Exception), _SmallReads(path) as file:  # the analysis says what is wrong with it
        if file.read(2) == b"PK":
            zipped = zipfile.ZipFile(file)
            files = [m for m in zipped.infolist() if m.file_size and m.compress_type <= zipfile.ZIP_DEFLATED]
            return any(
                _starts_as_dicom(zipped.open(m)) for m in files[:: 1 + len(files) // ZIP_MEMBERS_TRIED]
            )
    return False


def _starts_as_dicom(file: IO[bytes]) -> bool:
    return file.read(132)[128:] == b"DICM"


def neutral_names(files: Mapping[str, bool]) -> dict[str, str]:
    """Map each name to the one to keep, given whether its file holds DICOM.

    If any is, those files and every folder get numbers. Files that lay together still do.
    """
    if not any(files.values()):
        return {name: name for name in files}
    paths = {name: PurePosixPath(name) for name in files}
    folders = natsorted({str(path.parent) for path in paths.values()} - {"."})
    numbered = {folder: f"folder-{number}/" for number, folder in enumerate(folders, 1)}
    dicom = natsorted(
        (name for name in files if files[name]), key=lambda n: (str(paths[n].parent), paths[n].name)
    )
    endings = {name: "zip" if name.lower().endswith(".zip") else "dcm" for name in dicom}
    renamed = {name: f"dicom-{number}.{endings[name]}" for number, name in enumerate(dicom, 1)}
    return {
        name: numbered.get(str(path.parent), "") + renamed.get(name, path.name)
        for name, path in paths.items()
    }
