"""The index that names the channels of an Opera Phenix's or an Operetta's export."""

import re
from itertools import islice
from typing import NamedTuple

from defusedxml import ElementTree

from analysis.core.inputs import InputFile
from analysis.io.microscopy.reader import reading
from analysis.io.microscopy.stack import plausible_size

MAX_ELEMENTS = 2_000_000  # the channels come after the list of every well's images


class HarmonyChannel(NamedTuple):
    name: str
    um_per_px: float | None


def is_harmony_index(file: InputFile) -> bool:
    return bool(re.search(r"(^|/)index(\.idx|\.ref)?\.xml$", file.name, re.IGNORECASE))


def read_harmony_index(file: InputFile, numbers: set[int]) -> dict[int, HarmonyChannel]:
    """Reads only as far as these channels. Some versions describe each once, and others with every image."""
    found: dict[int, HarmonyChannel] = {}
    with reading(file.name), file.path.open("rb") as content:
        for _, element in islice(ElementTree.iterparse(content), MAX_ELEMENTS):
            if element.tag.rpartition("}")[2] not in ("Entry", "Image"):
                continue
            if name := element.findtext("{*}ChannelName"):
                number = int(element.get("ChannelID") or element.findtext("{*}ChannelID") or 0)
                metres = float(element.findtext("{*}ImageResolutionX") or 0)
                found[number] = HarmonyChannel(name, plausible_size(1e6 * metres))
            element.clear()
            if numbers <= found.keys():
                break
    return found
