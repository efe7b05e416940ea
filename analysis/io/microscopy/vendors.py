"""The microscope makers' own formats: Nikon ND2, Leica LIF and Zeiss CZI.

ND2 and CZI store a colour pixel blue first, and their libraries give it so.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.io.images.formats import require_czi_library
from analysis.io.images.pixel_size import czi_pixel_size, square_pixel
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

Planes = Iterator[tuple[int, Array]]


def open_nd2(path: Path) -> list[Stack]:
    import nd2

    def planes(position: dict[str, int]) -> Planes:
        with nd2.ND2File(path) as file:
            for frame, at in enumerate(file.loop_indices):
                if position.items() <= at.items():
                    pixels = np.array(file.read_frame(frame))  # a copy, since the file is mapped
                    yield from enumerate(_samples(pixels)[::-1] if is_rgb else pixels.reshape(-1, *shape))

    with nd2.ND2File(path) as file:
        sizes, is_rgb = dict(file.sizes), file.is_rgb
        _refuse_several_colour_channels(is_rgb, sizes.get("C", 1))
        shape, described = (sizes["Y"], sizes["X"]), file.metadata.channels or []
        channels = [
            Channel(
                c.name, emitted_colour(c.emissionLambdaNm) or shown_colour(c.color.r, c.color.g, c.color.b)
            )
            for c in (one.channel for one in described)
        ]
        is_calibrated = bool(described) and described[0].volume.axesCalibrated[0]
        return [
            Stack(
                "Nikon ND2",
                shape,
                RGB if is_rgb else _one_each(channels, sizes.get("C", 1)),
                partial(planes, position),
                slices=sizes.get("Z", 1),
                part=part_name(position),
                um_per_px=plausible_size(square_pixel(*file.voxel_size()[:2])) if is_calibrated else None,
                bits=file.attributes.bitsPerComponentSignificant,
                is_rgb=is_rgb,
            )
            for position in positions(sizes, "CZYXS")
        ]


def open_lif(path: Path) -> list[Stack]:
    import liffile

    def planes(number: int, position: dict[str, int]) -> Planes:
        with liffile.LifFile(path) as file:
            image = file.images[number]
            for z, channel in np.ndindex(image.sizes.get("Z", 1), image.sizes.get("C", 1)):
                at = {
                    axis: i for axis, i in (position | {"Z": z, "C": channel}).items() if axis in image.sizes
                }
                pixels = image.frame(**at)  # type: ignore[attr-defined]
                yield from enumerate(_samples(pixels)) if "S" in image.sizes else [(channel, pixels)]

    with path.open("rb") as header:
        length = int.from_bytes(header.read(13)[9:], "little")
        ElementTree.fromstring(header.read(min(2 * length, path.stat().st_size)).decode("utf-16-le"))
    stacks = []
    with liffile.LifFile(path) as file:
        for number, image in enumerate(file.images):
            sizes = image.sizes
            if image.is_flim or [axis for axis in sizes if axis != "S"][-2:] != ["Y", "X"]:
                continue
            _refuse_several_colour_channels("S" in sizes, sizes.get("C", 1))
            described = image.xml_element.findall("Data/Image/ImageDescription/Channels/ChannelDescription")
            described.sort(key=lambda channel: int(channel.get("BytesInc", 0)))
            channels = _one_each([_lif_channel(channel) for channel in described], sizes.get("C", 1))
            for position in positions(sizes, "CZYXS"):
                stacks.append(
                    Stack(
                        "Leica LIF",
                        (sizes["Y"], sizes["X"]),
                        RGB if "S" in sizes else channels,
                        partial(planes, number, position),
                        slices=sizes.get("Z", 1),
                        part=part_name(position, image.name if len(file.images) > 1 else ""),
                        um_per_px=plausible_size(square_pixel(*(_lif_step(image, axis) for axis in "XY"))),
                        bits=int(described[0].get("Resolution", 0)) or None if described else None,
                        is_rgb="S" in sizes,
                    )
                )
                check_counts(len(stacks))
    return stacks


def _lif_channel(described: Element) -> Channel:
    properties = {p.findtext("Key"): p.findtext("Value") for p in described.iterfind("ChannelProperty")}
    colour = described.get("LUTName", "").lower()
    dye = (properties.get("DyeName") or "").removeprefix("Leica/")
    return Channel(dye, colour if colour in ("red", "green", "blue", "yellow") else "")


def _lif_step(image: Any, axis: str) -> float:
    metres = image.coords.get(axis, ())
    return 1e6 * abs(float(metres[1] - metres[0])) if len(metres) > 1 else 0.0


def open_czi(path: Path) -> list[Stack]:
    """Each scene is a field, with the tiles of a mosaic joined."""
    require_czi_library()
    from pylibCZIrw import czi

    def planes(scene: int | None, box: czi.Rectangle, position: dict[str, int]) -> Planes:
        with czi.open_czi(str(path)) as file:
            for z, channel in np.ndindex(sizes["Z"], sizes["C"]):
                pixels = file.read(box, position | {"Z": z, "C": channel}, scene)
                yield from enumerate(_samples(pixels)[::-1]) if is_rgb else [(channel, pixels[..., 0])]

    with czi.open_czi(str(path)) as file:
        metadata = ElementTree.fromstring(file.raw_metadata or "<none/>")
        sizes = {axis: end - start for axis, (start, end) in file.total_bounding_box.items()}
        check_counts(1, sizes["C"])
        is_rgb = any(kind.startswith("Bgr") for kind in file.pixel_types.values())
        scenes: list[tuple[int | None, czi.Rectangle]] = list(
            file.scenes_bounding_rectangle_no_pyramid.items()
        )
        scenes = scenes or [(None, file.total_bounding_rectangle_no_pyramid)]
    _refuse_several_colour_channels(is_rgb, sizes["C"])
    described = metadata.findall("Metadata/Information/Image/Dimensions/Channels/Channel")
    channels = _one_each([_czi_channel(channel) for channel in described], sizes["C"])
    stacks = []
    for position in positions(sizes | {"S": len(scenes)}):
        scene, box = scenes[position.get("S", 0)]
        stacks.append(
            Stack(
                "Zeiss CZI",
                (box.h, box.w),
                RGB if is_rgb else channels,
                partial(planes, scene, box, position),
                slices=sizes["Z"],
                part=part_name(position),
                um_per_px=plausible_size(czi_pixel_size(metadata)),
                bits=int(metadata.findtext("Metadata/Information/Image/ComponentBitCount") or 0) or None,
                is_rgb=is_rgb,
            )
        )
    return stacks


def _czi_channel(described: Element) -> Channel:
    name = " ".join(dict.fromkeys(filter(None, (described.get("Name"), described.findtext("Fluor")))))
    shown = bytes.fromhex((described.findtext("Color") or "#ffffff")[-6:])
    return Channel(
        name, emitted_colour(float(described.findtext("EmissionWavelength") or 0)) or shown_colour(*shown)
    )


def _samples(pixels: Array) -> Array:
    return np.moveaxis(pixels, -1, 0)[:3]


def _one_each(channels: list[Channel], count: int) -> list[Channel]:
    check_counts(1, count)
    return channels if len(channels) == count else [Channel()] * count


def _refuse_several_colour_channels(is_rgb: bool, channels: int) -> None:
    if is_rgb and channels > 1:
        raise InputError(
            "Each of its channels is a colour picture.", "Export them as a file for each channel."
        )


OPENERS: dict[str, Callable[[Path], list[Stack]]] = {"nd2": open_nd2, "lif": open_lif, "czi": open_czi}
