"""One field: where each of its channels lies, and reading them."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import Array
from analysis.core.inputs import InputFile
from analysis.io.microscopy.reader import reading
from analysis.io.microscopy.stack import Channel, Stack
from analysis.localization.inputs.channel_names import role_named
from analysis.localization.inputs.focus import Focus, find_focus
from analysis.localization.inputs.masks import MaskFile, Part, read_labels
from analysis.localization.inputs.planes import Planes, outlining_role


class Layer(NamedTuple):
    file: InputFile
    stack: Stack


class Plane(NamedTuple):
    """A channel, and where it is: in one stack, or in one for each slice."""

    channel: Channel
    layers: Sequence[Layer]
    number: int = 0
    is_empty: bool = False


@dataclass
class Field:
    name: str
    planes: list[Plane]
    roles: list[str] = field(default_factory=list)
    roles_assumed: bool = False
    specimen: str = ""  # its well or condition, where the sample holds several
    masks: list[MaskFile] = field(default_factory=list)

    @property
    def stack(self) -> Stack:
        return self.planes[0].layers[0].stack

    @property
    def file(self) -> str:
        return self.planes[0].layers[0].file.name

    @property
    def files(self) -> list[InputFile]:
        return list(dict.fromkeys(layer.file for plane in self.planes for layer in plane.layers))

    @property
    def slices(self) -> int:
        return max(sum(layer.stack.slices for layer in plane.layers) for plane in self.planes)

    @property
    def channel_names(self) -> list[str]:
        return [p.channel.name or p.channel.colour or f"channel {n}" for n, p in enumerate(self.planes, 1)]

    def described_roles(self) -> str:
        return ", ".join(
            f"{name} = {role}" for name, role in zip(self.channel_names, self.roles, strict=True)
        )

    def chosen_slice(self, z_planes: str) -> int | None:
        """The one to measure, from 0. None where Z is projected by its maximum."""
        if z_planes == "projection" or self.slices == 1:
            return None
        return self._focus.sharpest if z_planes == "sharpest" or self._focus.is_through_focus else None

    @cached_property
    def _focus(self) -> Focus:
        return find_focus(plane for _, plane in self._slices([outlining_role(self.roles)]))

    def read(self, z_planes: str = "projection", roles: Collection[str] = ()) -> Planes:
        chosen = self.chosen_slice(z_planes)
        found: Planes = {}
        seen = Counter[str]()
        for role, plane in self._slices(roles or set(self.roles) - {"skip"}):
            if chosen is None:
                found[role] = np.maximum(found[role], plane) if role in found else plane
            elif seen[role] <= chosen:  # a channel may have fewer slices
                found[role] = plane
            seen[role] += 1
        return found

    def read_masks(self) -> list[tuple[Part, Array]]:
        """One that is named after the nuclear stain's file outlines nuclei."""
        return [
            (
                part or ("nuclei" if role_named(image) == "nucleus" else ""),
                read_labels(file, self.stack.shape),
            )
            for file, part, image in self.masks
        ]

    def _slices(self, roles: Collection[str]) -> Iterator[tuple[str, Array]]:
        """In rising Z. Each file is decoded once."""
        used = [(role, plane) for role, plane in zip(self.roles, self.planes, strict=True) if role in roles]
        for _, pairs in groupby(used, key=lambda pair: id(pair[1].layers)):
            together = list(pairs)
            role_of = {plane.number: role for role, plane in together}
            for file, stack in together[0][1].layers:
                with reading(file.name):
                    yield from ((role_of[number], plane) for number, plane in stack.read(list(role_of)))
