"""Files, folders and zips become one flat list of named files."""

import errno
import hashlib
import os
import shutil
import tempfile
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from natsort import natsorted, ns

from analysis.core.dicom_names import is_dicom, neutral_names
from analysis.core.errors import InputError

MAX_FILES = 50_000
MAX_UNPACKED_BYTES = 100 * 1024**3
# Blank, uncompressed frames pack very well, so the ratio only counts once an archive is large.
MAX_PACKING_RATIO = 200
RATIO_COUNTS_FROM_BYTES = 1024**3

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
# zipfile unpacks a piece of bzip2 or LZMA whole, however much memory that takes.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


@dataclass(frozen=True)
class InputFile:
    path: Path  # beside the files that it came with
    name: str  # as the user knows it: relative, with forward slashes

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def is_clutter(name: str) -> bool:
    """Whether an operating system, and not the user, put this file there."""
    return any(part.startswith((".", "~$")) or part.lower() in _CLUTTER for part in PurePosixPath(name).parts)


def relative_name(name: str) -> str:
    """Normalise a path from an archive or an upload, refusing one that would leave its folder."""
    path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    if not path.parts or path.is_absolute() or ".." in path.parts or any(ord(c) < 32 for c in name):
        raise InputError(f"The name {name!r} is not a plain path inside a folder.", "Rename the file.")
    if len(name) > 1000 or any(len(part.encode(errors="replace")) > 255 for part in path.parts):
        raise InputError(f"The name {name[:40]!r}... is too long.", "Rename the file.")
    return str(path)


def files_under(
    paths: Sequence[Path], root: Path | None = None, ignore: Collection[Path] = ()
) -> Iterator[InputFile]:
    """The given files, and those in the given folders.

    Names start at `root` where one is given, and otherwise at each path's own name. `ignore` holds
    absolute paths to pass over, such as an earlier result inside an input folder.
    """
    paths = list(dict.fromkeys(Path(os.path.normpath(path.absolute())) for path in paths))
    if root is None and max(Counter(path.name for path in paths).values(), default=0) > 1:
        root = Path(os.path.commonpath([path.parent for path in paths]))
    for path in paths:
        yield from _walk(path, root or path.parent, ignore)


def gather_inputs(
    paths: Sequence[Path], scratch: Path, root: Path | None = None, ignore: Collection[Path] = ()
) -> list[InputFile]:
    """List `files_under` in natural order (2 before 10), unpacking zips into `scratch`."""
    files: dict[Path, InputFile] = {}
    for index, file in enumerate(files_under(paths, root, ignore)):
        is_zip = file.suffix == ".zip" and file.path.stat().st_size
        members = unpack(file, scratch / f"zip-{index}") if is_zip else [file]
        files.update((member.path, member) for member in members)
        if len(files) > MAX_FILES:
            raise InputError(f"There are over {MAX_FILES:,} files.", "Split them.", code="too_large")
    if not files:
        raise InputError("There are no files to analyse, or only hidden ones.", code="empty_file")
    for name, count in Counter(file.name for file in files.values()).items():
        if count > 1:
            raise InputError("Two inputs have this name.", "Leave one out, or rename it.", file=name)
    kept = with_content(files.values())
    names = neutral_names({file.name: is_dicom(file.path) for file in kept})
    renamed = [InputFile(file.path, names[file.name]) for file in kept]
    return natsorted(renamed, key=lambda file: file.name, alg=ns.IGNORECASE)


@contextmanager
def inputs_under(root: Path) -> Iterator[list[InputFile]]:
    """The files of a folder that the site has laid out. What is unpacked from zips lasts for the block."""
    with tempfile.TemporaryDirectory() as scratch:
        yield gather_inputs([root], Path(scratch), root)


def _walk(path: Path, root: Path, ignore: Collection[Path]) -> Iterator[InputFile]:
    if not path.exists():
        raise InputError("There is no such file or folder.", "Check the path.", file=str(path))
    inside = (file for file in path.rglob("*") if not is_clutter(file.relative_to(path).as_posix()))
    for file in inside if path.is_dir() else [path]:
        if file.is_file() and file not in ignore:
            name = unicodedata.normalize("NFC", file.relative_to(root).as_posix())
            if not os.access(file, os.R_OK):
                raise InputError("You may not read this file.", "Check its permissions.", file=name)
            yield InputFile(file, name)


def with_content(files: Collection[InputFile]) -> list[InputFile]:
    """An empty file was cut off, unless it is one of the markers that lie in a DICOM export."""
    empty = {file for file in files if file.path.stat().st_size == 0}
    is_export = bool(empty) and any(is_dicom(file.path) for file in files)
    for file in files:
        if file in empty and (file.suffix in (".dcm", ".zip") or not is_export):
            name = "A DICOM file" if file.suffix == ".dcm" or is_export else file.name
            raise InputError("The file is empty.", "Export or copy it again.", file=name, code="empty_file")
    return [file for file in files if file not in empty]


def unpack(archive: InputFile, folder: Path) -> list[InputFile]:
    try:
        with zipfile.ZipFile(archive.path) as zipped:
            members = [member for member in zipped.infolist() if not member.is_dir()]
            _check_size(archive, members, folder.parent)
            if any(member.compress_type not in _BOUNDED_METHODS for member in members):
                raise zipfile.BadZipFile
            files = []
            for member in members:
                name = relative_name(member.filename)
                if is_clutter(name):
                    continue
                target = folder / name
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile stops at a member's declared size, so the check above bounds what is written.
                with zipped.open(member) as source, target.open("xb") as copy:
                    shutil.copyfileobj(source, copy)
                files.append(InputFile(target, f"{archive.name[:-4]}/{name}"))
            if not files:
                raise InputError("The zip holds no files.", file=archive.name, code="empty_file")
            return files
    except (FileExistsError, NotADirectoryError):
        raise InputError("It holds two files with one name.", "Zip them again.", file=archive.name) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise InputError(
            "The zip is damaged, cut off, encrypted or packed in an unusual way.",
            "Zip the files again, without a password.",
            file=archive.name,
            code="unreadable_file",
        ) from None


def _check_size(archive: InputFile, members: Sequence[zipfile.ZipInfo], scratch: Path) -> None:
    size = sum(member.file_size for member in members)
    packed_too_well = size > max(RATIO_COUNTS_FROM_BYTES, MAX_PACKING_RATIO * archive.path.stat().st_size)
    room = min(MAX_UNPACKED_BYTES, shutil.disk_usage(scratch).free)
    if len(members) > MAX_FILES or size > room or packed_too_well:
        raise InputError(
            f"It would unpack to {len(members):,} files and {size / 1024**3:,.1f} GB, which is too much.",
            "Give the files without zipping them.",
            file=archive.name,
            code="too_large",
        )
