"""Scanners and archives put patients' names in the paths of DICOM files, so those are kept nowhere."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from natsort import natsorted


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def neutral_names(files: Mapping[str, bool]) -> dict[str, str]:
    """Map each name to the one to keep, given whether its file is DICOM.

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
    renamed = {name: f"dicom-{number}.dcm" for number, name in enumerate(dicom, 1)}
    return {
        name: numbered.get(str(path.parent), "") + renamed.get(name, path.name)
        for name, path in paths.items()
    }
