"""Telling an image file by its first bytes, and refusing one that cannot be decoded."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from PIL import BmpImagePlugin, ImageFile, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from analysis.core.errors import InputError

MAX_DECODED_PIXELS = 200_000_000  # in one piece: a tile, or an image that has no tiles
MIRAX_SUFFIX = ".mrxs"
# Pillow's classes are used directly, as its `open` has a lower pixel limit that only a global changes.
_PLAIN: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}


def image_format(path: Path) -> Literal["dicom", "tiff", "czi", "mirax", "plain"] | None:
    """What a file is, by its first bytes."""
    if path.suffix == MIRAX_SUFFIX:  # its bytes are those of a JPEG thumbnail
        return "mirax"
    with path.open("rb") as file:
        start = file.read(132)
    if start.startswith(b"ZISRAWFILE"):
        return "czi"
    if start[128:] == b"DICM":
        return "dicom"
    if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return "tiff"
    return "plain" if start.startswith(tuple(_PLAIN)) and b"\0" in start else None


def require_czi_library() -> None:
    if find_spec("pylibCZIrw") is None:
        raise InputError(
            "Zeiss's library for CZI files is not installed: it has no build for Python 3.14.",
            "Export the image as OME-TIFF, or install Coverslip on Python 3.11 to 3.13.",
            code="unreadable_file",
        )


def open_plain_image(path: Path) -> ImageFile.ImageFile:
    with path.open("rb") as file:
        start = file.read(4)
    return next(reader for magic, reader in _PLAIN.items() if start.startswith(magic))(path)


@contextmanager
def reading_image(name: str, formats: str = "SVS, NDPI, DICOM, TIFF, PNG or JPEG") -> Iterator[None]:
    """Decoders raise errors of many kinds, whose text may quote a header, so none is passed on."""
    try:
        yield
    except InputError as error:
        raise InputError(error.message, file=name, code=error.code) from None
    except MemoryError:
        raise
    except Exception:
        raise InputError(
            "It is damaged, cut off or not an image that can be read.",
            f"Copy or export it again, as {formats}.",
            file=name,
            code="unreadable_file",
        ) from None


def check_decodable(width: int, height: int) -> None:
    if width * height > MAX_DECODED_PIXELS:
        raise InputError(
            f"It holds {width:,} × {height:,} pixels in one piece, over {MAX_DECODED_PIXELS:,}.",
            "Save it as a tiled TIFF or OME-TIFF.",
            code="too_large",
        )
