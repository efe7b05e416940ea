"""Slides and plain images of any size, read a window at a time and at any scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.images.formats import image_format, open_plain_image, reading_image, require_czi_library
from analysis.io.slides import mirax
from analysis.io.slides.levels import Contents, Level, Rgb, TiledLevel, as_rgb

MAX_SIDE_PX = 1_000_000
MAX_SLIDE_PIXELS = 100_000_000_000  # the whole of a 75 × 50 mm slide at 40x is 60 billion
DICOM_NAME = "dicom-slide"


@dataclass(frozen=True)
class Slide:
    name: str
    path: Path
    contents: Contents

    @property
    def size(self) -> tuple[int, int]:
        return self.contents.levels[0].width, self.contents.levels[0].height

    def size_at(self, scale: float) -> tuple[int, int]:
        return math.ceil(self.size[0] / scale), math.ceil(self.size[1] / scale)

    def read(self, x: int, y: int, width: int, height: int, scale: float = 1.0) -> Rgb:
        """A window of the slide made `scale` times smaller, in that picture's pixels; white outside it.

        A pixel's value does not depend on the window that it is read in.
        """
        fine_enough = [level for level in self.contents.levels if self._downsample(level) <= scale * 1.01]
        level = min(fine_enough, key=lambda level: level.width, default=self.contents.levels[0])
        ratio = scale / self._downsample(level)
        box = max(1, int(ratio + 1e-6))
        ratio /= box
        if abs(ratio - 1) < 1e-9:
            return self._averaged(level, x, y, width, height, box)
        left, top = (math.floor((edge + 0.5) * ratio) - 3 for edge in (x, y))
        source = self._averaged(level, left, top, int(width * ratio) + 7, int(height * ratio) + 7, box)
        to_source = np.array(
            [[ratio, 0, (x + 0.5) * ratio - 0.5 - left], [0, ratio, (y + 0.5) * ratio - 0.5 - top]]
        )
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if ratio > 1.3 else cv2.INTER_CUBIC)
        return np.asarray(cv2.warpAffine(source, to_source, (width, height), flags=flags), np.uint8)

    def release(self) -> None:
        for level in self.contents.levels:
            level.release()

    def _downsample(self, level: Level) -> float:
        # Levels' sizes are rounded, so a whole factor that explains the size is the true one.
        factor = self.size[0] / level.width
        return round(factor) if abs(self.size[0] / max(1, round(factor)) - level.width) <= 1 else factor

    def _averaged(self, level: Level, x: int, y: int, width: int, height: int, box: int) -> Rgb:
        with reading_image(self.name):
            pixels = np.ascontiguousarray(level.read(x * box, y * box, width * box, height * box))
        if box == 1:
            return pixels
        return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def open_slides(files: Sequence[InputFile]) -> list[Slide]:
    """Read headers only. A DICOM series is one slide, under a neutral name: its paths can identify."""
    slides, dicom = [], []
    for file in files:
        kind = image_format(file.path)
        if kind == "dicom":
            dicom.append(file.path)
            continue
        with reading_image(file.name):
            slides.append(Slide(file.name, file.path, _open(file.path, kind)))
    if dicom:
        from analysis.io.slides.dicom import open_dicom

        with reading_image(DICOM_NAME):
            slides += [Slide(f"{DICOM_NAME}-{n}", *found) for n, found in enumerate(open_dicom(dicom), 1)]
    for slide in slides:
        width, height = slide.size
        if max(width, height) > MAX_SIDE_PX or width * height > MAX_SLIDE_PIXELS:
            raise InputError(
                f"It is {width:,} × {height:,} pixels, larger than any slide.",
                "Export a part of it.",
                file=slide.name,
                code="too_large",
            )
    return slides


def _open(path: Path, kind: str | None) -> Contents:
    if kind == "czi":
        require_czi_library()
        from analysis.io.slides.czi import open_czi

        return open_czi(path)
    if kind in ("tiff", "mirax"):
        from analysis.io.slides.tiff import open_tiff, scanner_slide

        if kind == "tiff":
            return open_tiff(path)
        mirax.check_complete(path)
        return scanner_slide(path, "MIRAX slide")
    return _open_plain(path)


def _open_plain(path: Path) -> Contents:
    def decode(_column: int, _row: int) -> Rgb:
        with open_plain_image(path) as image:
            if image.mode.startswith("I"):
                return as_rgb(np.asarray(image))
            return as_rgb(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")))

    # These formats hold a print resolution at most, so none gives a pixel size.
    with open_plain_image(path) as image:
        return Contents(f"{image.format} image", [TiledLevel(image.size, image.size, decode)])
