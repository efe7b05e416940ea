"""DICOM whole-slide images. Only geometry and pixels are read: no identifier, label or overview."""

import io
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile
from pydicom import encaps, uid
from pydicom.pixels.processing import convert_color_space

from analysis.core.errors import InputError
from analysis.io.images.pixel_size import square_pixel
from analysis.io.slides.levels import Contents, Level, Rgb, TiledLevel, as_rgb

_ELEMENT_HEADER_BYTES, _ITEM_HEADER_BYTES = 12, 8
_DECODERS: dict[str, Callable[[bytes], Any]] = {
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, imagecodecs.jpeg2k_decode),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
}


class _Instance:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self.header = pydicom.dcmread(file, stop_before_pixels=True)
            self.syntax = self.header.file_meta.TransferSyntaxUID
            self._pixels_at = file.tell() + (8 if self.syntax.is_implicit_VR else _ELEMENT_HEADER_BYTES)

    @property
    def is_tissue(self) -> bool:
        is_slide = self.header.get("SOPClassUID") == uid.VLWholeSlideMicroscopyImageStorage
        return bool(is_slide and "VOLUME" in self.header.ImageType)

    @property
    def size(self) -> tuple[int, int]:
        return self.header.TotalPixelMatrixColumns, self.header.TotalPixelMatrixRows

    def places(self) -> list[tuple[int, int]]:
        """The column and row of each frame. Further focal planes repeat them."""
        header = self.header
        frames = header.get("PerFrameFunctionalGroupsSequence")
        if frames and "PlanePositionSlideSequence" in frames[0]:
            corners = (frame.PlanePositionSlideSequence[0] for frame in frames)
            return [
                (
                    (corner.ColumnPositionInTotalImagePixelMatrix - 1) // header.Columns,
                    (corner.RowPositionInTotalImagePixelMatrix - 1) // header.Rows,
                )
                for corner in corners
            ]
        across = math.ceil(self.size[0] / header.Columns)
        first = int(header.get("ConcatenationFrameOffsetNumber", 0))
        if self._count > self.path.stat().st_size // _ITEM_HEADER_BYTES:
            raise EOFError
        return [(index % across, index // across) for index in range(first, first + self._count)]

    @property
    def _count(self) -> int:
        return int(self.header.get("NumberOfFrames", 1))

    @cached_property
    def _fragments(self) -> list[int]:
        with self.path.open("rb") as file:
            file.seek(self._pixels_at)
            encaps.parse_basic_offsets(file)
            return encaps.parse_fragments(file)[1]

    def _frame_bytes(self, index: int) -> bytes:
        with self.path.open("rb") as file:
            if not self.syntax.is_encapsulated:
                size = self.header.Rows * self.header.Columns * self.header.SamplesPerPixel
                file.seek(self._pixels_at + index * size)
                return file.read(size)
            if len(self._fragments) == self._count:
                file.seek(self._fragments[index])
                return next(encaps.generate_fragments(file))
            file.seek(self._pixels_at)
            return encaps.get_frame(file, index, number_of_frames=self._count)

    def frame(self, index: int) -> Rgb:
        data, header = self._frame_bytes(index), self.header
        if self.syntax == uid.JPEGBaseline8Bit:
            return as_rgb(_decode_jpeg(data, header.PhotometricInterpretation))
        if self.syntax.is_encapsulated:
            pixels = _DECODERS[self.syntax](data)
        elif header.get("PlanarConfiguration"):
            pixels = np.frombuffer(data, np.uint8).reshape(-1, header.Rows, header.Columns).transpose(1, 2, 0)
        else:
            pixels = np.frombuffer(data, np.uint8).reshape(header.Rows, header.Columns, -1)
        if header.PhotometricInterpretation in ("YBR_FULL", "YBR_FULL_422"):
            pixels = convert_color_space(pixels, "YBR_FULL", "RGB")
        return as_rgb(pixels)


def _decode_jpeg(data: bytes, stated_colours: str) -> NDArray[Any]:
    """The stream's own markers outrank the header, which converters often get wrong."""
    stream = JpegImageFile(io.BytesIO(data))
    subsampled = len({component[1:3] for component in stream.layer}) > 1
    if stated_colours == "RGB" and not (subsampled or "jfif" in stream.info or "adobe" in stream.info):
        return np.asarray(imagecodecs.jpeg8_decode(data, colorspace="RGB", outcolorspace="RGB"))
    return np.asarray(imagecodecs.jpeg8_decode(data))


def open_dicom(paths: Sequence[Path]) -> list[tuple[Path, Contents]]:
    """Each series as one slide, with one of its files."""
    series: dict[str, list[_Instance]] = defaultdict(list)
    for instance in map(_Instance, paths):
        if instance.is_tissue:
            series[instance.header.SeriesInstanceUID].append(instance)
    if not series:
        raise InputError("It holds no whole-slide image of tissue.", "Give all the files of a DICOM slide.")
    return [(instances[0].path, _contents(instances)) for instances in series.values()]


def _contents(instances: Sequence[_Instance]) -> Contents:
    sizes = sorted({instance.size for instance in instances}, reverse=True)
    grouped = [[instance for instance in instances if instance.size == size] for size in sizes]
    header = grouped[0][0].header
    try:
        down, across = header.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing
        um_per_px = square_pixel(1000 * float(across), 1000 * float(down))
    except (AttributeError, IndexError, TypeError):
        um_per_px = None
    planes = int(header.get("TotalPixelMatrixFocalPlanes") or 1) * int(
        header.get("NumberOfOpticalPaths") or 1
    )
    return Contents("DICOM slide", [_level(parts) for parts in grouped], um_per_px, other_images=planes - 1)


def _level(parts: Sequence[_Instance]) -> Level:
    frames: dict[tuple[int, int], tuple[_Instance, int]] = {}
    header = parts[0].header
    for part in parts:
        readable = (*_DECODERS, uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
        if part.syntax not in readable or part.header.BitsAllocated != 8:
            raise InputError(
                "Its frames are not 8-bit JPEG, JPEG 2000, JPEG-LS or uncompressed.",
                "Export it as one of those.",
            )
        for index, place in enumerate(part.places()):
            frames.setdefault(place, (part, index))
    expected = math.ceil(parts[0].size[0] / header.Columns) * math.ceil(parts[0].size[1] / header.Rows)
    if header.get("DimensionOrganizationType") == "TILED_FULL" and len(frames) < expected:
        raise InputError("Some of its frames are missing.", "Give all the files of the slide.")

    def tile(column: int, row: int) -> Rgb | None:
        part, index = frames.get((column, row), (None, 0))
        return part.frame(index) if part else None

    return TiledLevel(parts[0].size, (header.Columns, header.Rows), tile)
