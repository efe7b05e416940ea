"""From a sample's files to its fields, each with channels whose roles are known."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
from natsort import natsorted

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import QualityWarning
from analysis.core.specimens import specimens_named, without_copies
from analysis.io.microscopy.harmony import is_harmony_index, read_harmony_index
from analysis.io.microscopy.plates import PlateImage, read_plate_name
from analysis.io.microscopy.reader import FORMATS, microscopy_format, open_stacks, reading
from analysis.io.microscopy.stack import MAX_FIELDS, Channel, shown_colour
from analysis.io.names import source_names, stem
from analysis.localization.inputs.assignment import assign_roles
from analysis.localization.inputs.channel_names import CHANNEL_WORD
from analysis.localization.inputs.field import Field, Layer, Plane
from analysis.localization.inputs.file_names import DERIVED, field_name, group_files
from analysis.localization.inputs.masks import is_mask, match_masks
from analysis.localization.parameters import LocalizationParameters

MAX_UNLABELLED_CHANNELS = 8
IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".webp", ".nd2", ".lif", ".czi", ".lsm")

_Found = tuple[str, list[Plane]]  # a field's path, and its channels


def open_fields(
    inputs: Sequence[InputFile], parameters: LocalizationParameters
) -> tuple[list[Field], list[QualityWarning]]:
    """With their roles. A field whose files are copies of another's counts once."""
    fields, warnings = find_fields(inputs, parameters)
    kept = set()
    # The fields of one file share it, so each is compared only with the same part of the others.
    for _, alike in groupby(sorted(fields, key=lambda one: one.stack.part), key=lambda one: one.stack.part):
        originals, copies = without_copies(list(alike), lambda one: one.name, lambda one: one.files)
        kept |= {one.name for one in originals}
        warnings += copies
    fields = [one for one in fields if one.name in kept]
    return fields, warnings + assign_roles(fields, parameters.roles)


def find_fields(
    inputs: Sequence[InputFile], parameters: LocalizationParameters
) -> tuple[list[Field], list[QualityWarning]]:
    """Fields without their roles. Of those that the user gave, only the number matters here."""
    images, masks = _images(inputs)
    indexes = [file for file in inputs if is_harmony_index(file)]
    places = _places(images, parameters.name_pattern)
    count = len(parameters.roles)
    found = list(_of_a_plate(places, indexes, count) if places else _by_names(images, count))
    if len(found) > MAX_FIELDS:
        raise InputError(f"There are over {MAX_FIELDS:,} fields.", "Split them.", code="too_large")
    order = {file: index for index, file in enumerate(images)}
    found.sort(key=lambda pair: order[pair[1][0].layers[0].file])
    paths = [path for path, _ in found]
    names = source_names([path.rpartition("/")[2] for path in paths], paths)
    fields = [Field(name, planes) for name, (_, planes) in zip(names, found, strict=True)]
    spellings = [[path, *map(_path, one.files)] for path, one in zip(paths, fields, strict=True)]
    for one, own in zip(fields, match_masks(masks * parameters.use_masks, spellings), strict=True):
        _check_sizes(one)
        one.masks = own
    _name_specimens(fields, places)
    used = {file for one in fields for file in (*one.files, *(mask.file for mask in one.masks))}
    return fields, _unused([file for file in inputs if file not in used and file not in indexes])


def _images(inputs: Sequence[InputFile]) -> tuple[list[InputFile], list[InputFile]]:
    """Those to analyse, and the masks."""
    images = [file for file in inputs if microscopy_format(file.path)]
    for file in set(inputs) - set(images):
        if file.suffix in IMAGE_SUFFIXES or not images:
            cause = "It is damaged, or not a kind of image that can be read."
            raise InputError(cause, f"Give {FORMATS}.", file=file.name, code="unreadable_file")
    masks = [] if all(map(is_mask, images)) else list(filter(is_mask, images))
    images = [file for file in images if not (masks and is_mask(file))]
    # A merged picture is left out only beside what it was made from.
    plain = [_path(file) for file in images if not DERIVED.search(stem(file.name))]
    originals = {*plain, *map(field_name, group_files(plain))} if len(plain) < len(images) else set()
    return [
        file
        for file in images
        if not DERIVED.search(stem(file.name)) or field_name(DERIVED.sub("\0", _path(file))) not in originals
    ], masks


def _unused(files: Sequence[InputFile]) -> list[QualityWarning]:
    listed = ", ".join(file.name for file in files[:5]) + f" and {len(files) - 5:,} more" * (len(files) > 5)
    message = f"These are not images of a field, or are thumbnails, merged copies or unused masks: {listed}."
    return [QualityWarning(code="file_not_used", message=message)] if files else []


def _places(images: Sequence[InputFile], pattern: str | None) -> dict[InputFile, PlateImage]:
    """Empty unless most images are named as a plate's. The others are then its calibration pictures."""
    named = {file: place for file in images if (place := read_plate_name(file.name, pattern))}
    if pattern and not named:
        cause = f"It does not match `name_pattern`, {pattern}, and nor does any other file."
        raise InputError(cause, "A * stands for any text.", file=images[0].name, code="bad_parameter")
    is_plate = pattern or 2 * len(named) > len(images)
    return {file: place for file, place in named.items() if is_plate and not place.is_thumbnail}


def _of_a_plate(
    places: dict[InputFile, PlateImage], indexes: Sequence[InputFile], count: int
) -> Iterator[_Found]:
    numbers = {
        place.channel: int(n[1])
        for place in places.values()
        if (n := re.fullmatch(r"ch(\d+)", place.channel))
    }
    described = read_harmony_index(indexes[0], set(numbers.values())) if len(indexes) == 1 else {}
    has_times = len({place.time for place in places.values()}) > 1
    fields: dict[str, dict[str, list[Layer]]] = defaultdict(lambda: defaultdict(list))
    for file, place in places.items():
        channel = described.get(numbers.get(place.channel, -1))
        for stack in open_stacks(file):
            steps = (place.plate, place.well, f"s{place.site}", f"t{place.time}" * has_times, stack.part)
            if channel:
                stack = replace(stack, channels=[Channel(channel.name)], um_per_px=channel.um_per_px)
            fields["_".join(filter(None, steps))][place.channel].append(Layer(file, stack))
    for path, channels in fields.items():
        planes = []
        # An identifier that follows a channel's number upsets the order of the files' names.
        are_numbered = all(re.fullmatch(r"[a-z]*\d{1,2}", name, re.IGNORECASE) for name in channels)
        for name in natsorted(channels) if are_numbered else channels:
            layers = channels[name]
            layers.sort(key=lambda layer: places[layer.file].plane)
            if len(own := _planes_of(layers[0], name)) > 1:
                planes += [plane._replace(layers=layers) for plane in own]
            else:
                planes.append(_named_plane(name, [_planes_of(one, name)[0].layers[0] for one in layers]))
        yield path, _unstacked(planes[0], count) if len(planes) == 1 else planes


def _by_names(images: Sequence[InputFile], count: int) -> Iterator[_Found]:
    channel_in_name = {
        member.file: member.channel
        for members in group_files(list(map(_path, images))).values()
        if len({one.channel for one in members}) > 1
        for member in members
    }
    single: list[Layer] = []
    for index, file in enumerate(images):
        for stack in open_stacks(file):
            planes = _planes_of(Layer(file, stack), channel_in_name.get(index, ""))
            if len(planes) > 1:
                yield _path(file, stack.part), planes
            else:
                single.append(planes[0].layers[0])
    for part, together in groupby(sorted(single, key=_part), key=_part):
        layers = list(together)
        for key, members in group_files([_path(layer.file) for layer in layers], count).items():
            by_channel: dict[str, list[Layer]] = {}
            for member in members:
                by_channel.setdefault(member.channel, []).append(layers[member.file])
            planes = [_named_plane(name, slices) for name, slices in by_channel.items()]
            path = "_".join(filter(None, (field_name(key), part)))
            yield path, _unstacked(planes[0], count) if len(planes) == 1 else planes


def _name_specimens(fields: Sequence[Field], places: dict[InputFile, PlateImage]) -> None:
    wells = {file.name: (place.plate, place.well) for file, place in places.items() if place.well}
    if len(set(wells.values())) > 1:
        has_plates = len({plate for plate, _ in wells.values()}) > 1
        named = {name: f"{plate} {well}" if has_plates else well for name, (plate, well) in wells.items()}
    else:
        stated = specimens_named({one.file for one in fields})
        named = {name: specimen for specimen, names in stated.items() for name in names}
    for one in fields if named else ():
        one.specimen = named.get(one.file, "others")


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
