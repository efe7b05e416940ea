"""TIFF stacks, and numbered images, as videos."""

import re
import struct
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

import numpy as np
import tifffile
from PIL import Image, ImageOps

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.video.frames import Frame, Video, check_frame_size, eight_bit_window

_TIFF_SUFFIXES = (".tif", ".tiff")
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "WEBP")
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SECONDS = {  # in each of ImageJ's units of time
    **dict.fromkeys(("us", "µs", "\\u00b5s", "usec"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
}
_NUMBER = re.compile(r"[0-9]{1,18}")


class _Pictures(Video):
    """Frames that can be read in any order."""

    stamps: Sequence[float]

    @abstractmethod
    def _read(self, numbers: Sequence[int]) -> Iterator[Array]:
        """The frames with these numbers, grey, at their own depth."""

    def stamped_frames(self) -> Iterator[tuple[float, Frame]]:
        window = None
        for stamp, pixels in zip(self.stamps, self._read(range(len(self.stamps))), strict=True):
            if pixels.dtype != np.uint8:
                spread = np.linspace(0, len(self.stamps) - 1, 5).astype(int).tolist()
                window = window or eight_bit_window(self._read(spread))
                pixels = window(pixels)
            yield stamp, np.ascontiguousarray(pixels)


class TiffStack(_Pictures):
    """One TIFF file, which may hold a single picture."""

    kind = "TIFF stack"

    def __init__(self, file: InputFile) -> None:
        self.file, self.files, self.name = file, [file], file.name
        with self._opened() as tiff:
            first = tiff.pages.first
            self.width, self.height = first.imagewidth, first.imagelength
            check_frame_size(self.name, self.width, self.height)
            self._pages = [n for n, page in enumerate(tiff.pages) if not page.aspage().is_reduced]
            count = self._count_frames(tiff)
            self.stated_frames, self.stamps = count, range(count)
            metadata = tiff.imagej_metadata or {}
            interval, unit = metadata.get("finterval"), _SECONDS.get(str(metadata.get("tunit", "s")).lower())
            if unit and isinstance(interval, int | float) and interval > 0:
                self.stated_rate = 1 / (interval * unit)

    def _count_frames(self, tiff: tifffile.TiffFile) -> int:
        # A page ends with the place of the next. Past the file's end, tifffile only logs it, and stops.
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))[0]:
            raise _unreadable(self.name)
        series = tiff.series[0]
        stacked = [axis for axis, size in zip(series.axes, series.shape, strict=True) if size > 1]
        stacked = [axis for axis in stacked if axis not in "YXS"]
        first = tiff.pages.first
        ome = {axis: int(size) for axis, size in re.findall(r'\bSize([CZT])="(\d{1,9})"', first.description)}
        in_ome = [axis for axis, size in ome.items() if size > (first.samplesperpixel if axis == "C" else 1)]
        if len(stacked) > 1 or len(in_ome) > 1 or first.samplesperpixel > 4:
            raise InputError(
                "It has several channels or focal planes at each time.", "Export one of them.", file=self.name
            )
        stated = (tiff.imagej_metadata or {}).get("images", 1)
        if stated > len(self._pages):  # over 4 GB, ImageJ describes the first page alone
            if not series.is_truncated:
                raise _unreadable(self.name)
            self._pages = []
            return int(stated)
        return len(self._pages)

    @contextmanager
    def _opened(self) -> Iterator[tifffile.TiffFile]:
        # These kinds of TIFF name other files, which tifffile would open.
        with (
            _reading(self.name),
            tifffile.TiffFile(self.file.path, is_ome=False, is_mmstack=False, is_ndtiff=False) as tiff,
        ):
            yield tiff

    def _read(self, numbers: Sequence[int]) -> Iterator[Array]:
        with self._opened() as tiff:
            for number in numbers:
                page = tiff.pages[self._pages[number] if self._pages else 0].aspage()
                check_frame_size(self.name, page.imagewidth, page.imagelength * page.imagedepth)
                if self._pages:
                    pixels = page.asarray(maxworkers=1)
                else:
                    assert page.dtype is not None
                    tiff.filehandle.seek(page.dataoffsets[0] + number * page.nbytes)
                    flat = tiff.filehandle.read_array(page.dtype.newbyteorder(tiff.byteorder), page.size)
                    pixels = flat.reshape(page.shape)
                if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
                    yield _LUMA @ page.colormap[:, pixels].transpose(1, 0, 2)
                else:
                    yield _without_colour(pixels, page.axes.find("S"))


class ImageSequence(_Pictures):
    kind = "Image sequence"

    def __init__(self, name: str, files: Sequence[InputFile], numbers: Sequence[int]) -> None:
        self.name, self.files, self.stamps, self.stated_frames = name, files, numbers, len(files)
        self.height, self.width = _read_image(files[0]).shape

    def _read(self, numbers: Sequence[int]) -> Iterator[Array]:
        return (_read_image(self.files[number]) for number in numbers)


def find_image_series(images: Sequence[InputFile]) -> tuple[list[Video], list[InputFile]]:
    """Stacks and sequences, and the single pictures that belong to neither."""
    series: list[Video] = []
    alike = defaultdict(list)
    for file in images:
        if file.suffix in _TIFF_SUFFIXES and len((stack := TiffStack(file)).stamps) > 1:
            series.append(stack)
        else:
            path = PurePosixPath(file.name)
            alike[path.parent, _NUMBER.sub("#", path.stem.casefold())].append(file)
    stills = []
    for files in alike.values():
        if len(files) > 1:
            series += _sequences(files)
        else:
            stills += files
    return series, stills


def _sequences(files: Sequence[InputFile]) -> list[ImageSequence]:
    """The last number that varies counts frames, and any before it tells recordings apart."""
    numbers = {file: tuple(map(int, _NUMBER.findall(PurePosixPath(file.name).stem))) for file in files}
    if len(set(numbers.values())) < len(files):
        seen = {value: file for file, value in numbers.items()}
        twin = next(file for file in files if seen[numbers[file]] != file)
        other = seen[numbers[twin]].name
        raise InputError(f"It has the same frame number as {other}.", "Leave one out.", file=twin.name)
    counter = max(n for n, column in enumerate(zip(*numbers.values(), strict=True)) if len(set(column)) > 1)
    ordered = sorted(files, key=numbers.__getitem__)
    recordings = defaultdict(list)
    for file in ordered:
        recordings[numbers[file][:counter]].append(file)
    starts = {numbers[members[0]][counter] for members in recordings.values()}
    if len(starts) > 2 or min(map(len, recordings.values())) == 1:  # such as clock times
        return [ImageSequence(_pattern(ordered[0], counter), ordered, range(len(ordered)))]
    return [
        ImageSequence(_pattern(members[0], counter), members, [numbers[file][counter] for file in members])
        for members in recordings.values()
    ]


def _pattern(file: InputFile, counter: int) -> str:
    path = PurePosixPath(file.name)
    digits = list(_NUMBER.finditer(path.stem))[counter]
    return str(path.with_stem(f"{path.stem[: digits.start()]}#{path.stem[digits.end() :]}"))


def _read_image(file: InputFile) -> Array:
    if file.suffix in _TIFF_SUFFIXES:
        return next(TiffStack(file)._read([0]))
    with _reading(file.name), Image.open(file.path, formats=_FORMATS) as image:
        check_frame_size(file.name, *image.size)
        upright = ImageOps.exif_transpose(image)
        return np.array(upright if image.mode.startswith(("I", "F")) else upright.convert("L"))


def _without_colour(pixels: Array, colour_axis: int) -> Array:
    if colour_axis < 0:
        return pixels
    channels = np.moveaxis(pixels, colour_axis, -1)
    return channels[..., 0] if channels.shape[-1] < 3 else (channels[..., :3] @ _LUMA).astype(pixels.dtype)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise InputError(
            "The image is too large.", "Export it smaller.", file=name, code="too_large"
        ) from None
    except (InputError, MemoryError):
        raise
    except Exception:  # decoders raise errors of every kind
        raise _unreadable(name) from None


def _unreadable(name: str) -> InputError:
    return InputError(
        "It is not an image, or it is damaged or cut off.",
        "Copy or export it again.",
        file=name,
        code="unreadable_file",
    )
