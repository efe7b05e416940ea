"""Scanners and archives put patients' names in the paths of a DICOM export, so those are kept nowhere."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO

from natsort import natsorted

MAX_ZIP_INDEX_BYTES = 16 * 1024**2
ZIP_MEMBERS_TRIED = 100

# Words and endings that say what a file is for, and that name nobody.
_PLAIN_WORD = re.compile(
    r"(point|landmark|markup|lesion|finding|target|region|annotation|mask|label|instance|cluster|cell)s?"
    r"|nuclei|macro|overview|thumbnail|preview|dicom|slide|dicomdir"
    r"|(whole)?gland|zones|prostate|seg(mentation)?|marks|t2w?|adc|dwi|hbv|b\d{1,4}",
    re.IGNORECASE,
)
_PLAIN_ENDING = re.compile(
    r"(\.(ome|mrk|nii|csv|tsv|txt|xls[xm]?|ods|fcsv|(geo)?json|xml|bvals?|bvec|mha|nrrd|np[yz]|h5|gz|zip"
    r"|png|jpe?g|webp|bmp|tiff?|svs|ndpi|scn|bif|mp4|avi|mov|pdf|docx?|html?|md|qpdata|qpproj|bin))+$",
    re.IGNORECASE,
)


class _SmallReads(io.FileIO):
    """zipfile reads a zip's whole index at once, whatever size the zip claims for it."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(
            MAX_ZIP_INDEX_BYTES if size is None or size < 0 else min(size, MAX_ZIP_INDEX_BYTES)
        )


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return _starts_as_dicom(file)


def holds_dicom(path: Path) -> bool | None:
    """Also true of a zip of DICOM files, which an archive names after its patient.

    None where it may be such a zip: one that is empty, cut off, damaged or encrypted.
    """
    if is_dicom(path):
        return True
    with _SmallReads(path) as file:
        if not b"PK".startswith(file.read(2)):
            return False
        try:
            zipped = zipfile.ZipFile(file)
            members = [member for member in zipped.infolist() if member.file_size]
            if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
                return None
            tried = members[:: 1 + len(members) // ZIP_MEMBERS_TRIED]
            return any(_is_named_dicom(m.filename) or _starts_as_dicom(zipped.open(m)) for m in tried)
        except Exception:  # the analysis says what is wrong with it
            return None


def _is_named_dicom(name: str) -> bool:
    return name.lower().endswith(".dcm")


def _starts_as_dicom(file: IO[bytes]) -> bool:
    return file.read(132)[128:] == b"DICM"


def may_be_dicom(files: Mapping[str, bool | None]) -> bool:
    """Whether any of a sample's files may hold DICOM, given what `holds_dicom` says of each."""
    return any(_dicom_pattern(name, holds) for name, holds in files.items())


def neutral_names(files: Mapping[str, bool | None]) -> dict[str, str]:
    """Map each name to the one to keep, given what `holds_dicom` says of its file.

    If any may hold DICOM, every file and folder gets a number. Files that lay together still do.
    Names that have been through this once stay as they are, but for the order of their numbers.
    """
    if not may_be_dicom(files):
        return {name: name for name in files}
    patterns = {name: _dicom_pattern(name, holds) for name, holds in files.items()}
    by_folder = defaultdict(list)
    for name in natsorted(files):
        by_folder[str(PurePosixPath(name).parent)].append(name)
    renamed: dict[str, str] = {}
    numbers = count(1)
    for place, folder in enumerate(
        natsorted(by_folder, key=lambda f: (f != ".", f)), int("." not in by_folder)
    ):
        names = by_folder[folder]
        own = {name: patterns[name].format(next(numbers)) for name in names if patterns[name]}
        own |= _of_other_files([name for name in names if not patterns[name]], own.values())
        renamed |= {old: f"folder-{place}/{new}" if place else new for old, new in own.items()}
    return renamed


def _dicom_pattern(name: str, holds: bool | None) -> str:
    if name.lower().endswith(".zip"):
        return {True: "dicom-{:d}.zip", None: "unreadable-{:d}.zip", False: ""}[holds]
    return "dicom-{:d}.dcm" if holds or _is_named_dicom(name) else ""


def _of_other_files(names: Iterable[str], in_use: Iterable[str]) -> dict[str, str]:
    """New names for one folder's letters, tables and pictures. Those named alike get the same number."""
    renamed, personal = {}, []
    for name in names:
        base = PurePosixPath(name).name
        stem = _PLAIN_ENDING.sub("", base)
        words = re.findall(r"[^\s_.-]+", re.sub(r"^file-\d{1,5}(?=_|$)", "", stem))
        rest = " ".join(word.lower() for word in words if not _PLAIN_WORD.fullmatch(word))
        if re.fullmatch(r"\d{0,2}", rest):
            renamed[name] = base
        else:
            plain = "".join(f"_{word.lower()}" for word in words if _PLAIN_WORD.fullmatch(word))
            ending = base[len(stem) :].lower() or (".bin" if "." in stem else "")
            personal.append((name, rest, plain[:100] + ending[-40:]))
    taken = {name.lower() for name in (*in_use, *renamed.values())}
    numbers: dict[str, int] = {}
    unused = count(1)
    for name, rest, tail in personal:
        number = numbers.get(rest) or numbers.setdefault(rest, next(unused))
        while f"file-{number}{tail}" in taken:
            number = next(unused)
        renamed[name] = f"file-{number}{tail}"
        taken.add(renamed[name])
    return renamed
