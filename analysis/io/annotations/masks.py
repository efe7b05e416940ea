"""Instance masks as files: 0 is background, and each other value is one object."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.images.formats import check_decodable, image_format, open_plain_image, reading_image

MASK_TILE_PX = 512


def read_mask(file: InputFile) -> NDArray[np.int32]:
    with reading_image(file.name):
        if image_format(file.path) == "tiff":
            with tifffile.TiffFile(file.path, is_ome=False) as tiff:
                page = tiff.pages.first
                check_decodable(page.imagewidth, page.size // page.imagewidth)
                mask = page.asarray()
        else:
            with open_plain_image(file.path) as image:
                check_decodable(*image.size)
                mask = np.asarray(image)
        if (
            mask.ndim != 2
            or not 0 <= mask.min() <= mask.max() < 2**31
            or (mask.dtype.kind == "f" and (mask % 1).any())
        ):
            raise InputError(
                "It is named as a mask, but is not one channel of whole numbers.",
                "Save it with 0 for background and a number for each nucleus, or rename it.",
            )
        return mask.astype(np.int32)


def pack_mask_tile(tile: NDArray[Any]) -> bytes:
    return bytes(imagecodecs.deflate_encode(tile.tobytes(), level=1))


def write_mask(
    path: Path, size: tuple[int, int], dtype: Any, tiles: Iterable[bytes], um_per_px: float
) -> None:
    """Write a tiled TIFF from packed tiles of MASK_TILE_PX, row by row."""
    tifffile.imwrite(
        path,
        iter(tiles),
        shape=size[::-1],
        dtype=dtype,
        tile=(MASK_TILE_PX, MASK_TILE_PX),
        compression="zlib",
        bigtiff=size[0] * size[1] > 2**31,
        resolution=(1e4 / um_per_px, 1e4 / um_per_px),
        resolutionunit="CENTIMETER",
        metadata=None,
    )
