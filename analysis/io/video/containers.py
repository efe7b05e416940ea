"""Telling video containers by their first bytes, and whether all of one is there.

FFmpeg reads a cut-off file to its end without complaint, and a stated frame count is often wrong in a
whole one. The sizes of a container's outermost parts settle it.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_HEADER_BYTES = 24
_MAX_PARTS = 1_000_000
_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"skip", b"wide", b"pnot", b"uuid", b"sidx", b"styp")
_EBML, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_ASF_HEADER, _ASF_DATA = b"\x30\x26\xb2\x75", b"\x36\x26\xb2\x75"


@dataclass(frozen=True)
class Container:
    title: str
    demuxer: str  # FFmpeg's name
    part_size: Callable[[bytes], int]  # from a part's header; 0 where it is no part, or is open-ended

    def is_cut_off(self, file: BinaryIO) -> bool:
        length, position = file.seek(0, 2), 0
        for _ in range(_MAX_PARTS):
            file.seek(position)
            size = self.part_size(file.read(_HEADER_BYTES).ljust(_HEADER_BYTES, b"\0"))
            if not size:
                break
            position += size
            if position > length + 1:  # some writers leave out the last byte of padding
                return True
        return False


def _box_size(header: bytes) -> int:
    size, kind, long_size = struct.unpack_from(">I4sQ", header)
    return int(long_size if size == 1 else size) if kind in _BOXES else 0


def _riff_size(header: bytes) -> int:
    kind, size = struct.unpack_from("<4sI", header)
    return int(8 + size + size % 2) if kind == b"RIFF" and 0 < size < 2**32 - 1 else 0


def _ebml_size(header: bytes) -> int:
    if header[:4] not in (_EBML, _SEGMENT) or not header[4]:
        return 0
    width = 9 - header[4].bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(header[4 : 4 + width]) & unknown
    return 0 if size == unknown else 4 + width + size


def _asf_size(header: bytes) -> int:
    return int.from_bytes(header[16:24], "little") if header[:4] in (_ASF_HEADER, _ASF_DATA) else 0


def identify(path: Path) -> Container | None:
    with path.open("rb") as file:
        start = file.read(12)
    if start[4:8] in _BOXES:
        return Container("MOV" if start[8:10] == b"qt" else "MP4", "mov", _box_size)
    if start[:4] == b"RIFF" and start[8:11] == b"AVI":
        return Container("AVI", "avi", _riff_size)
    if start[:4] == _EBML:
        return Container("MKV", "matroska", _ebml_size)
    if start[:4] == _ASF_HEADER:
        return Container("WMV", "asf", _asf_size)
    return None
