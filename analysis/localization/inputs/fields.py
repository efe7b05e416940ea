"""From a sample's files to its fields, each with channels whose roles are known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import QualityWarning
from analysis.io.microscopy.reader import FORMATS, microscopy_format, open_stacks, reading
from analysis.io.microscopy.stack import MAX_FIELDS, Channel, Stack, shown_colour
from analysis.io.names import source_names, stem
from analysis.localization.inputs.channel_names import CHANNEL_WORD, role_named, word
from analysis.localization.inputs.grouping import field_name, group_files
from analysis.localization.inputs.planes import Planes
from analysis.localization.inputs.roles import colour_of, tell_roles
from analysis.localization.parameters import ROLES

MAX_UNLABELLED_CHANNELS = 8
IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".webp", ".nd2", ".lif", ".czi", ".lsm")
DERIVED = word(r"(?:predicted)?masks?|merged?|overlay|composite|thumb(?:nail)?")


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

    @property
    def stack(self) -> Stack:
        return self.planes[0].layers[0].stack

    @property
    def file(self) -> str:
        return self.planes[0].layers[0].file.name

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

    def read(self) -> Planes:
        """Each file is decoded once, and Z is projected."""
        used = [(role, plane) for role, plane in zip(self.roles, self.planes, strict=True) if role != "skip"]
        found: Planes = {}
        for _, together in groupby(used, key=lambda pair: id(pair[1].layers)):
            roles, planes = zip(*together, strict=True)
            for file, stack in planes[0].layers:
                with reading(file.name):
                    projected = stack.project([plane.number for plane in planes])
                for role, pixels in zip(roles, projected, strict=True):
                    found[role] = np.maximum(found[role], pixels) if role in found else pixels
        return found


def find_fields(
    inputs: Sequence[InputFile], roles: Sequence[str]
) -> tuple[list[Field], list[QualityWarning]]:
    """Fields without their roles. Of those that the user gave, only the number matters here."""
    images, warnings = _images(inputs)
    whole: list[tuple[str, list[Plane]]] = []
    single: list[Layer] = []
    opened = [[Layer(file, stack) for stack in open_stacks(file)] for file in images]
    paths = [_path(file) for file in images]
    channel_in_name = {
        member.file: member.channel
        for members in group_files(paths).values()
        if len({one.channel for one in members}) > 1
        for member in members
    }
    for index, layers in enumerate(opened):
        for layer in layers:
            planes = _planes_of(layer, channel_in_name.get(index, ""))
            if len(planes) > 1:
                whole.append((_path(layer.file, layer.stack.part), planes))
            else:
                single.append(planes[0].layers[0])
    for part, together in groupby(sorted(single, key=_part), key=_part):
        layers = list(together)
        for key, members in group_files([_path(layer.file) for layer in layers], len(roles)).items():
            by_channel: dict[str, list[Layer]] = {}
            for member in members:
                by_channel.setdefault(member.channel, []).append(layers[member.file])
            planes = [_named_plane(name, slices) for name, slices in by_channel.items()]
            path = "_".join(filter(None, (field_name(key), part)))
            whole.append((path, _unstacked(planes[0], len(roles)) if len(planes) == 1 else planes))
    if len(whole) > MAX_FIELDS:
        raise InputError(f"There are over {MAX_FIELDS:,} fields.", "Split them.", code="too_large")
    order = {file.name: index for index, file in enumerate(images)}
    whole.sort(key=lambda pair: order[pair[1][0].layers[0].file.name])
    names = source_names([path.rpartition("/")[2] for path, _ in whole], [path for path, _ in whole])
    fields = [Field(name, planes) for name, (_, planes) in zip(names, whole, strict=True)]
    for one in fields:
        _check_sizes(one)
    return fields, warnings


def assign_roles(fields: Sequence[Field], given: Sequence[str]) -> list[QualityWarning]:
    for one in fields:
        if given and len(given) != len(one.planes):
            has = f"The field {one.name} has {_listed(one)}, and `channels` gives {len(given)}."
            raise _question(one, has, "Give a role for each channel, and check that no file is missing.")
        empty = [index for index, plane in enumerate(one.planes) if plane.is_empty]
        told = (list(given), False) if given else tell_roles([p.channel for p in one.planes], empty)
        if told is None:
            cause = f"The field {one.name} has {_listed(one)}, and nothing says which shows what."
            raise _question(one, cause)
        one.roles, one.roles_assumed = told
    kinds = {(tuple(sorted(set(one.roles) & {"nucleus", "protein"})), _is_guess(one)): one for one in fields}
    if len(kinds) > 1:
        first, second = list(kinds.values())[:2]
        cause = (
            f"The fields differ: {first.name} has {_listed(first)}, and {second.name} has {_listed(second)}."
        )
        raise _question(second, cause, "Look for a missing or misspelt file, or set `channels`.")
    warnings = []
    for roles in dict.fromkeys(one.described_roles() for one in fields if one.roles_assumed):
        message = f"The channels were taken as {roles}. If that is wrong, set `channels`."
        warnings.append(QualityWarning(code="channels_assumed", message=message))
    for roles in dict.fromkeys(one.described_roles() for one in fields if given and _contradicts(one)):
        message = (
            f"`channels` makes {roles}, though another channel is named as the nucleus. Check the order."
        )
        warnings.append(QualityWarning(code="channels_contradict_names", message=message))
    return warnings


def open_fields(
    inputs: Sequence[InputFile], roles: Sequence[str]
) -> tuple[list[Field], list[QualityWarning]]:
    fields, warnings = find_fields(inputs, roles)
    return fields, warnings + assign_roles(fields, roles)


def _images(inputs: Sequence[InputFile]) -> tuple[list[InputFile], list[QualityWarning]]:
    images = [file for file in inputs if microscopy_format(file.path)]
    for file in set(inputs) - set(images):
        if file.suffix in IMAGE_SUFFIXES or not images:
            cause = "It is damaged, or not a kind of image that can be read."
            raise InputError(cause, f"Give {FORMATS}.", file=file.name, code="unreadable_file")
    # A mask or a merged picture is left out only beside what it was made from.
    plain = [file for file in images if not DERIVED.search(stem(file.name))]
    keys = {field_name(key) for key in group_files([_path(file) for file in plain])}
    used = [
        file
        for file in images
        if not DERIVED.search(stem(file.name)) or field_name(DERIVED.sub("\0", _path(file))) not in keys
    ]
    unused = [file.name for file in sorted(set(inputs) - set(used), key=lambda file: file.name)]
    listed = ", ".join(unused[:5]) + (f" and {len(unused) - 5:,} more" if len(unused) > 5 else "")
    message = f"These are not images, or are masks or merged copies, so they were not used: {listed}."
    return used, [QualityWarning(code="file_not_used", message=message)] if unused else []


def _path(file: InputFile, part: str = "") -> str:
    folder = re.sub(r"[^/]*$", "", file.name)
    return folder + "_".join(filter(None, (stem(file.name), part.replace("/", "_"))))


def _part(layer: Layer) -> str:
    return layer.stack.part


def _planes_of(layer: Layer, channel_in_name: str) -> list[Plane]:
    """A colour picture may be three channels, or one that is grey or tinted. Only its pixels tell."""
    file, stack = layer
    if stack.is_rgb and CHANNEL_WORD.search(channel_in_name):
        return [Plane(Channel(), [Layer(file, stack.as_grey())])]
    empty = [False] * len(stack.channels)
    if stack.is_rgb:
        with reading(file.name):
            size = [max(1, side // max(4, max(stack.shape) // 256)) for side in stack.shape[::-1]]
            small = [cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p in stack.project(range(3))]
        samples = np.stack(small).reshape(3, -1).astype(np.float64)
        samples -= samples.min(axis=1, keepdims=True)
        strengths, directions = np.linalg.eigh(samples @ samples.T)
        # JPEG tinges edges with other colours.
        tinge = 0.05 if channel_in_name else 2e-3 if stack.kind.startswith("JPEG") else 2e-4
        if strengths[1] <= max(tinge * strengths[2], 0.1 * samples.shape[1] * (small[0].dtype.kind == "u")):
            return [Plane(Channel(), [Layer(file, stack.as_grey(shown_colour(*np.abs(directions[:, 2]))))])]
        empty = (samples.max(axis=1) <= 0.01 * samples.max()).tolist()
    layers = [layer]
    return [Plane(channel, layers, number, empty[number]) for number, channel in enumerate(stack.channels)]


def _named_plane(name: str, layers: list[Layer]) -> Plane:
    own = layers[0].stack.channels[0]
    return Plane(replace(own, name=name if CHANNEL_WORD.search(name) else own.name or name), layers)


def _unstacked(plane: Plane, count: int) -> list[Plane]:
    """Many programs save channels as slices, or as pages that could be either."""
    (file, stack), *others = plane.layers
    could_be = stack.slices_unlabelled and stack.slices <= MAX_UNLABELLED_CHANNELS and not plane.channel.name
    if others or stack.slices == 1 or not (count == stack.slices or (could_be and count != 1)):
        return [plane]
    layers = [Layer(file, stack.slices_as_channels())]
    return [Plane(channel, layers, number) for number, channel in enumerate(layers[0].stack.channels)]


def _check_sizes(one: Field) -> None:
    for file, stack in (layer for plane in one.planes for layer in plane.layers):
        if stack.shape != one.stack.shape:
            sizes = [" × ".join(map(str, shape[::-1])) for shape in (stack.shape, one.stack.shape)]
            raise InputError(
                f"It is {sizes[0]} pixels, and {one.file}, of the same field, is {sizes[1]}.",
                "Export all channels at one size.",
                file=file.name,
            )


def _is_guess(one: Field) -> bool:
    return one.roles_assumed and len(one.planes) == 1


def _contradicts(one: Field) -> bool:
    return len(one.planes) > 1 and any(
        role not in ("nucleus", "skip")
        and (role_named(plane.channel.name) == "nucleus" or colour_of(plane.channel) == "blue")
        for role, plane in zip(one.roles, one.planes, strict=True)
    )


def _listed(one: Field) -> str:
    count = len(one.planes)
    return f"{count} channel{'s' * (count > 1)} ({', '.join(one.channel_names)})"


def _question(one: Field, cause: str, fix: str = "") -> InputError:
    fix = fix or f"Set `channels` to their roles in that order, from: {', '.join(ROLES)}."
    return InputError(cause, fix, file=one.file, code="needs_input", choices={"channels": ROLES})
