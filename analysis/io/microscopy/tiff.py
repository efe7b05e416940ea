"""OME-TIFF, ImageJ stacks and plain TIFF."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import tifffile
from defusedxml import ElementTree

from analysis.core.arrays import Array
from analysis.io.images.pixel_size import UM_IN_UNIT, ome_pixel_size, square_pixel, tag_pixel_size
from analysis.io.microscopy.stack import (
    RGB,
    Channel,
    Stack,
    check_counts,
    emitted_colour,
    part_name,
    plausible_size,
    positions,
    shown_colour,
)

_UNLABELLED_AXES = "QI"


def _open(path: Path) -> tifffile.TiffFile:
    """Left to itself, tifffile opens the other files that a header names."""
    return tifffile.TiffFile(path, _multifile=False, is_mmstack=False, is_ndtiff=False)


def open_tiff(path: Path) -> list[Stack]:
    stacks = []
    with _open(path) as tiff:
        described = _ome_images(tiff.ome_metadata) if tiff.ome_metadata else []
        # Thumbnails and previews are smaller, and only OME's images are known to be none of those.
        largest = max(series.keyframe.shaped[2:4] for series in tiff.series)
        chosen = [
            (number, series)
            for number, series in enumerate(tiff.series)
            if series.kind == "ome" or series.keyframe.shaped[2:4] == largest
        ]
        for number, series in chosen:
            pixels = _described(described, number, len(tiff.series)) if series.kind == "ome" else None
            sizes = _sizes(series)
            is_rgb = series.keyframe.photometric in (2, 6) and "S" in series.axes
            # tifffile saves any array of three or four planes as RGB, unless it is told not to.
            is_rgb &= not (tiff.is_shaped and series.keyframe.planarconfig == 2)
            channels = _channels(tiff, pixels, sizes.get("C", 1), is_rgb)
            stated = (plausible_size(ome_pixel_size(pixels)) if pixels is not None else None) or _stated_size(
                tiff, series.keyframe
            )
            for position in positions(sizes, "CZYXS"):
                stacks.append(
                    Stack(
                        "OME-TIFF" if described else "ImageJ stack" if tiff.is_imagej else "TIFF image",
                        (sizes["Y"], sizes["X"]),
                        channels,
                        partial(_planes, path, number, position, len(channels)),
                        slices=sizes.get("Z", 1),
                        part=part_name(position, f"series{number + 1}" if len(chosen) > 1 else ""),
                        um_per_px=stated,
                        bits=int(pixels.get("SignificantBits", 0)) or None if pixels is not None else None,
                        is_rgb=is_rgb and len(channels) == 3 and not any(c.name for c in channels),
                        slices_unlabelled="Z" in sizes and "Z" not in series.axes,
                        slice_names=_imagej_labels(tiff),
                    )
                )
                check_counts(len(stacks))
    return stacks


def _sizes(series: tifffile.TiffPageSeries) -> dict[str, int]:
    """The axes in the file's order. Unlabelled ones become Z and C, and so do a pixel's samples."""
    axes = list(series.axes)
    if "S" in axes and "C" not in axes:
        axes[axes.index("S")] = "C"
    unlabelled = [index for index, axis in enumerate(axes) if axis in _UNLABELLED_AXES]
    free = [axis for axis in "ZCPM" if axis not in axes]
    # Of two, the shorter is taken for the channels.
    for index, axis in zip(sorted(unlabelled, key=lambda i: -series.shape[i]), free, strict=False):
        axes[index] = axis
    return dict(zip(axes, series.shape, strict=True))


def _planes(path: Path, number: int, position: dict[str, int], channels: int) -> Iterator[tuple[int, Array]]:
    with _open(path) as tiff:
        series = tiff.series[number]
        sizes, page_axes = _sizes(series), len(series.keyframe.shape)
        outer, inner = list(sizes)[:-page_axes], list(sizes)[-page_axes:]
        # ImageJ lists only the first page of a stack over 4 GB.
        mapped = _mapped(tiff, series) if series.is_truncated else None
        for z, channel in np.ndindex(
            sizes.get("Z", 1) if "Z" in outer else 1, channels if "C" in outer else 1
        ):
            at = tuple((position | {"Z": z, "C": channel}).get(axis, 0) for axis in outer)
            index = int(np.ravel_multi_index(at, series.shape[:-page_axes])) if outer else 0
            page = mapped[at] if mapped is not None else series[index].asarray()  # type: ignore[union-attr]
            page = np.moveaxis(page, (inner.index("Y"), inner.index("X")), (-2, -1))
            others = [axis for axis in inner if axis not in "YX"]
            for sample in np.ndindex(page.shape[:-2]):
                if (own := sample[others.index("C")] if "C" in others else channel) < channels:
                    yield own, page[sample]


def _mapped(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> Array:
    dtype = series.dtype.newbyteorder(tiff.byteorder)
    return np.memmap(tiff.filehandle.path, dtype, "r", series.dataoffset or 0, series.shape)


def _ome_images(xml: str) -> list[Element]:
    return list(ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels"))


def _described(images: list[Element], number: int, count: int) -> Element | None:
    return images[number] if len(images) == count else None


def _channels(tiff: tifffile.TiffFile, pixels: Element | None, count: int, is_rgb: bool) -> list[Channel]:
    check_counts(1, count)
    if pixels is not None and len(found := pixels.findall("{*}Channel")) == count:
        return [_ome_channel(channel) for channel in found]
    if is_rgb and (count == 3 or (count == 4 and _fourth_is_alpha(tiff))):
        return list(RGB)
    if count == 1 and (setting := _metaseries(tiff).get("_IllumSetting_")):
        return [Channel(str(setting))]
    labels, tables = _imagej_labels(tiff), (tiff.imagej_metadata or {}).get("LUTs", [])
    colours = [shown_colour(*table[:, -1]) for table in tables] if len(tables) == count > 1 else [""] * count
    names = labels[:count] if len(labels) >= count > 1 else [""] * count
    return list(map(Channel, names, colours))


def _fourth_is_alpha(tiff: tifffile.TiffFile) -> bool:
    """Only 8-bit pixels are believed, since arrays of four channels are saved as RGBA too."""
    page = tiff.pages.first
    return page.planarconfig == 1 and page.bitspersample == 8 and any(page.extrasamples)


def _ome_channel(channel: Element) -> Channel:
    name = " ".join(dict.fromkeys(filter(None, (channel.get("Name"), channel.get("Fluor")))))
    shown = (int(channel.get("Color", -1)) & 0xFFFFFFFF).to_bytes(4)[:3]
    return Channel(name, emitted_colour(float(channel.get("EmissionWavelength", 0))) or shown_colour(*shown))


def _imagej_labels(tiff: tifffile.TiffFile) -> list[str]:
    labels = (tiff.imagej_metadata or {}).get("Labels", [])
    return [label.partition("\n")[0] for label in labels] if isinstance(labels, list) else []


def _metaseries(tiff: tifffile.TiffFile) -> dict[str, Any]:
    """What MetaMorph and ImageXpress say of a plane."""
    if not tiff.is_metaseries:
        return {}
    ElementTree.fromstring(tiff.pages.first.description)  # tifffile's own parser would expand entities
    return dict((tiff.metaseries_metadata or {}).get("PlaneInfo", {}))


def _stated_size(tiff: tifffile.TiffFile, page: Any) -> float | None:
    if tiff.lsm_metadata:
        return plausible_size(1e6 * tiff.lsm_metadata["VoxelSizeX"])
    if (plane := _metaseries(tiff)).get("spatial-calibration-state"):
        scale = UM_IN_UNIT.get(plane.get("spatial-calibration-units", ""), 0)
        return plausible_size(square_pixel(*(scale * plane[f"spatial-calibration-{axis}"] for axis in "xy")))
    unit = UM_IN_UNIT.get(str((tiff.imagej_metadata or {}).get("unit", "")))
    if unit and unit <= 1 and "XResolution" in page.tags and all(page.resolution):
        return plausible_size(square_pixel(unit / page.resolution[0], unit / page.resolution[1]))
    return plausible_size(tag_pixel_size(tiff, page))
