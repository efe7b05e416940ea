"""The user's own label images, and the fields that they belong to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.annotations.masks import read_mask
from analysis.io.names import stem

Part = Literal["nuclei", "cells", ""]  # what a mask outlines; empty where its name does not say

MIN_FLAT = 0.5  # of a label image's marked pixels equal their neighbour, as few of a stain's do
_ENDING = re.compile(r"[ _.-](?:cp[ _-])?(?:masks?|labels|seg)$", re.IGNORECASE)
_PART = re.compile(r"[ _.-](?:(?P<nuclei>nuc(?:lei|leus|lear)?)|cells?|cyto(?:plasm)?\d?)$", re.IGNORECASE)
_FIX = "Save it as a label image of its field's size, or set `use_masks` to false."


class MaskFile(NamedTuple):
    file: InputFile
    part: Part
    of_image: str  # the lower-case name, without an ending, of the file or field that it was made from


def is_mask(file: InputFile) -> bool:
    return bool(_ENDING.search(stem(file.name)))


def match_masks(masks: Sequence[InputFile], paths: Sequence[Sequence[str]]) -> list[list[MaskFile]]:
    """Each field's masks, given its `paths` without endings: its own, and its files'.

    A mask may lie in another folder, unless several fields bear its name.
    """
    owners = defaultdict(set)
    for index, own in enumerate(paths):
        for path in own:
            for spelling in (f"/{path}", path.rpartition("/")[2]):
                owners[spelling.lower()].add(index)
    found: list[list[MaskFile]] = [[] for _ in paths]
    for file in masks:
        folder, name = file.name[: file.name.rfind("/") + 1].lower(), _ENDING.sub("", stem(file.name)).lower()
        stated = _PART.search(name)
        part: Part = "" if not stated else "nuclei" if stated["nuclei"] else "cells"
        for image in (name, _PART.sub("", name)):
            if len(fields := owners.get(f"/{folder}{image}") or owners.get(image) or set()) == 1:
                found[min(fields)].append(MaskFile(file, part, image))
                break
    return found


def read_labels(file: InputFile, shape: tuple[int, int]) -> Array:
    """A mask of one value has an object for each of its pieces."""
    ids = read_mask(file)
    if ids.shape != shape:
        cause = f"It is {ids.shape[1]} × {ids.shape[0]} pixels, and its field is {shape[1]} × {shape[0]}."
        raise InputError(cause, _FIX, file=file.name)
    marked = ids[:, 1:] > 0
    if np.count_nonzero(marked & (ids[:, 1:] == ids[:, :-1])) < MIN_FLAT * np.count_nonzero(marked):
        raise InputError("It is named as a mask, but looks like a stain.", _FIX, file=file.name)
    if np.all((ids == 0) | (ids == ids.max())):
        return cv2.connectedComponents((ids > 0).view(np.uint8), connectivity=4)[1]
    return ids
