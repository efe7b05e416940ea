"""Opening an HDF5 file so that it can name no other file, and declare no huge array."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.poses.poses import damaged

MAX_READ_BYTES = 1024**3
MAX_TEXT_BYTES = 16 * 1024**2
MAX_LINKS = 20_000
_BUILT_IN_FILTERS = {1, 2, 3, 4, 5, 6, 32000}  # any other would make HDF5 look for a plug-in


@contextmanager
def open_hdf5(file: InputFile) -> Iterator[h5py.File]:
    """Whatever goes wrong with the layout inside the block is blamed on the file."""
    try:
        with file.path.open("rb") as stream, h5py.File(stream, "r") as content:
            _check_links(file.name, content)
            yield content
    except (OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError, OverflowError):
        raise damaged(file.name) from None


def _check_links(name: str, content: h5py.File) -> None:
    links: list[tuple[bytes, int]] = []

    def note(path: bytes, info: Any) -> bool | None:
        links.append((path, info.type))
        return len(links) > MAX_LINKS or None

    if content.id.links.visit(note, info=True):
        raise InputError(f"It holds over {MAX_LINKS:,} objects.", file=name, code="too_large")
    outside = InputError("It refers to data in other files.", "Export it as one whole file.", file=name)
    if any(kind not in (h5py.h5l.TYPE_HARD, h5py.h5l.TYPE_SOFT) for _, kind in links):
        raise outside
    for path, kind in links:
        if kind == h5py.h5l.TYPE_HARD and isinstance(item := content[path], h5py.Dataset):
            if item.is_virtual or item.external:
                raise outside
            layout = item.id.get_create_plist()
            if {layout.get_filter(n)[0] for n in range(layout.get_nfilters())} - _BUILT_IN_FILTERS:
                raise InputError(
                    "It is compressed in an unusual way.", "Save it with gzip, or as CSV.", file=name
                )


def check_declared(name: str, dataset: h5py.Dataset, most: int = MAX_READ_BYTES) -> None:
    """Refuse an array, or one chunk of it, that would unpack to too many bytes."""
    chunk = dataset.dtype.itemsize
    for side in dataset.chunks or ():
        chunk *= side
    if dataset.size * dataset.dtype.itemsize > most or chunk > MAX_READ_BYTES:
        raise InputError(
            f"It declares an array of over {most // 1024**2:,} MB.",
            "Export a part of it.",
            file=name,
            code="too_large",
        )


def read_array(name: str, dataset: h5py.Dataset) -> Array:
    check_declared(name, dataset)
    values: Array = dataset[()]
    return values


def read_texts(name: str, group: h5py.Group, key: str) -> list[str]:
    """Empty where `group` has no such dataset."""
    if key not in group:
        return []
    check_declared(name, group[key], MAX_TEXT_BYTES)
    return [as_text(value) for value in group[key][()]]


def as_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
