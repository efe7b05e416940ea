"""3DHISTECH's MIRAX: `NAME.mrxs` is only a thumbnail, and the slide lies in the folder `NAME` beside it."""

import re
from collections.abc import Sequence
from pathlib import Path

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.images.formats import MIRAX_SUFFIX

HEADER_FILE = "Slidedat.ini"
MAX_HEADER_BYTES = 1024**2  # as OpenSlide's
_NAMED_FILE = re.compile(rb"^\s*(?:INDEXFILE|FILE_\d+)\b[^=\n]*=(.*)$", re.MULTILINE)


def data_files(files: Sequence[InputFile]) -> set[InputFile]:
    """Those in the folder of a MIRAX slide that is among the files."""
    folders = {file.path.with_suffix("") for file in files if file.path.suffix == MIRAX_SUFFIX}
    return {file for file in files if file.path.parent in folders and file.suffix in (".dat", ".ini")}


def check_complete(path: Path) -> None:
    """OpenSlide opens whatever files the header names, so each must lie in the slide's own folder."""
    folder = path.with_suffix("")
    names = [HEADER_FILE]
    if (folder / HEADER_FILE).is_file():
        with (folder / HEADER_FILE).open("rb") as header:
            content = header.read(MAX_HEADER_BYTES + 1)
        if len(content) > MAX_HEADER_BYTES:
            raise ValueError("header")
        names += [name.strip().decode(errors="replace") for name in _NAMED_FILE.findall(content)]
    if not (folder.is_dir() and {file.name for file in folder.iterdir()} >= set(names)):
        raise InputError(
            "A MIRAX slide also needs the folder of the same name, with Slidedat.ini and all its .dat files.",
            "Give the file and the folder together, or a zip of both.",
        )
