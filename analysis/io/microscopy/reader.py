"""Fluorescence images of any format. Opening reads headers only."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import imagecodecs
import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.images.formats import image_format, open_plain_image, reading_image
from analysis.io.microscopy.stack import RGB, Channel, Stack, check_counts

FORMATS = "TIFF, OME-TIFF, ND2, LIF, CZI, PNG or JPEG"


def microscopy_format(path: Path) -> str | None:
    """What a file is, by its first bytes."""
    with path.open("rb") as file:
        start = file.read(10)
    if start.startswith(b"\xda\xce\xbe\x0a"):
        return "nd2"
    if start.startswith(b"p\0\0\0") and start[8:9] == b"*":
        return "lif"
    if start == b"ZISRAWFILE":
        return "czi"
    kind = image_format(path)
    return None if kind == "dicom" else kind


def reading(name: str) -> AbstractContextManager[None]:
    return reading_image(name, FORMATS)


def open_stacks(file: InputFile) -> list[Stack]:
    with reading(file.name):
        kind = microscopy_format(file.path)
        if kind == "plain":
            stacks = [_open_plain(file.path)]
        elif kind == "tiff":
            from analysis.io.microscopy.tiff import open_tiff

            stacks = open_tiff(file.path)
        else:
            from analysis.io.microscopy.vendors import OPENERS

            stacks = OPENERS[str(kind)](file.path)
        if not stacks:
            raise InputError("It holds no image with rows and columns.", code="unreadable_file")
        check_counts(len(stacks))
        return stacks


def _open_plain(path: Path) -> Stack:
    with open_plain_image(path) as header:
        is_grey = header.mode in ("1", "L", "LA", "F") or header.mode.startswith("I")
        kind, shape = header.format, (header.height, header.width)

    def planes() -> Iterator[tuple[int, Array]]:
        if kind == "PNG":  # Pillow cuts 16-bit colour to 8 bits
            pixels = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        else:
            with open_plain_image(path) as image:
                pixels = np.atleast_3d(np.asarray(image if is_grey else image.convert("RGB")))
        return enumerate(pixels[..., index] for index in range(1 if is_grey else 3))

    # These formats hold a print resolution at most, so none gives a pixel size.
    return Stack(f"{kind} image", shape, [Channel()] if is_grey else RGB, planes, is_rgb=not is_grey)
