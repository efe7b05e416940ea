"""What every fluorescence format comes down to: one position at one time, as channels of Z-slices."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Self

import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError

MAX_PLANE_PIXELS = 80_000_000
MAX_STACK_PIXELS = 4_000_000_000
MAX_CHANNELS = 64
MAX_FIELDS = 5000
# Files that were never calibrated state 1 pixel a metre, or a print resolution.
FINEST_UM_PER_PX, COARSEST_UM_PER_PX = 0.005, 20.0

_AXIS_WORDS = {"T": "t", "M": "tile", "P": "position", "S": "scene"}


@dataclass(frozen=True)
class Channel:
    name: str = ""
    colour: str = ""  # in which it is shown or emits: blue, green, red, yellow or far red


RGB = tuple(Channel(colour=colour) for colour in ("red", "green", "blue"))


@dataclass(frozen=True)
class Stack:
    kind: str
    shape: tuple[int, int]
    channels: Sequence[Channel]
    planes: Callable[[], Iterator[tuple[int, Array]]]  # each plane with its channel's index, in rising Z
    slices: int = 1
    part: str = ""  # which of its file's stacks it is
    um_per_px: float | None = None
    bits: int | None = None  # that the detector fills, where stated
    is_rgb: bool = False
    slices_unlabelled: bool = False  # the file does not say whether its pages are slices or channels
    slice_names: Sequence[str] = ()

    def __post_init__(self) -> None:
        pixels = math.prod(self.shape)
        if min(*self.shape, self.slices, len(self.channels)) < 1:
            raise ValueError("empty image")
        if pixels > MAX_PLANE_PIXELS or pixels * self.slices * len(self.channels) > MAX_STACK_PIXELS:
            raise InputError(
                f"A field has {self.slices * len(self.channels):,} planes of {self.shape[1]:,} × "
                f"{self.shape[0]:,} pixels. The limits are {MAX_PLANE_PIXELS:,} pixels a plane and "
                f"{MAX_STACK_PIXELS:,} in all.",
                "Export it in parts.",
                code="too_large",
            )

    def read(self, wanted: Sequence[int]) -> Iterator[tuple[int, Array]]:
        """The wanted channels' planes, as unsigned integers of up to 16 bits or as finite floats."""
        for channel, plane in self.planes():
            if channel not in wanted:
                continue
            if plane.shape != self.shape or plane.dtype.kind not in "buif":
                raise ValueError("not the plane that the header promised")
            if plane.dtype.kind != "u" or plane.itemsize > 2:
                plane = np.nan_to_num(plane.astype(np.float32), posinf=0, neginf=0)
            yield channel, np.array(plane, plane.dtype.newbyteorder("="), order="C")

    def project(self, wanted: Sequence[int]) -> list[Array]:
        """The brightest value through Z, for each wanted channel."""
        brightest: dict[int, Array] = {}
        for channel, plane in self.read(wanted):
            brightest[channel] = np.maximum(brightest[channel], plane) if channel in brightest else plane
        return [brightest[channel] for channel in wanted]

    def slices_as_channels(self) -> Self:
        names = self.slice_names if len(self.slice_names) == self.slices else [""] * self.slices
        return replace(
            self,
            channels=[Channel(name) for name in names],
            slices=1,
            planes=lambda: enumerate(plane for _, plane in self.planes()),
        )

    def as_grey(self, colour: str = "") -> Self:
        """One tinted signal. Luminance would all but erase a blue one, so its brightest sample is taken."""

        def planes() -> Iterator[tuple[int, Array]]:
            samples = (plane for _, plane in self.planes())
            return ((0, reduce(np.maximum, one)) for one in zip(*[samples] * len(self.channels), strict=True))

        return replace(self, channels=[Channel(colour=colour)], is_rgb=False, planes=planes)


def positions(sizes: Mapping[str, int], within: str = "CZYX") -> list[dict[str, int]]:
    """Each combination of the axes that make separate fields, such as time and stage position."""
    outer = {axis: size for axis, size in sizes.items() if axis not in tuple(within) and size > 1}
    check_counts(math.prod(outer.values()), sizes.get("C", 1))
    return [dict(zip(outer, at, strict=True)) for at in product(*map(range, outer.values()))]


def check_counts(fields: int, channels: int = 1) -> None:
    if fields > MAX_FIELDS or channels > MAX_CHANNELS:
        cause = f"It holds over {MAX_FIELDS:,} fields or over {MAX_CHANNELS} channels."
        raise InputError(cause, "Export it in parts.", code="too_large")


def part_name(position: Mapping[str, int], series: str = "") -> str:
    axes = (f"{_AXIS_WORDS.get(axis, axis.lower())}{index + 1}" for axis, index in position.items())
    return "_".join(filter(None, (series, *axes)))


def plausible_size(um_per_px: float | None) -> float | None:
    return um_per_px if um_per_px and FINEST_UM_PER_PX <= um_per_px <= COARSEST_UM_PER_PX else None


def emitted_colour(nm: float | None) -> str:
    if not nm or not 350 < nm < 900:
        return ""
    return (
        "blue" if nm < 470 else "" if nm < 495 else "green" if nm < 550 else "red" if nm < 640 else "far red"
    )


def shown_colour(red: float, green: float, blue: float) -> str:
    lit = tuple(bool(value > 0.6 * max(red, green, blue)) for value in (red, green, blue))
    names = {(1, 0, 0): "red", (0, 1, 0): "green", (0, 0, 1): "blue", (1, 1, 0): "yellow"}
    return next((name for pattern, name in names.items() if pattern == lit), "")
