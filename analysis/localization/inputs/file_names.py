"""Which files are one sample's, and which are channels of one field, by their names. Loads nothing heavy."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from analysis.io.microscopy.plates import files_by_well
from analysis.io.names import stem
from analysis.localization.inputs.channel_names import CHANNEL_NUMBER, CHANNEL_WORD, word
from analysis.localization.parameters import LocalizationParameters

DERIVED = word(
    r"(?:cp[ _-])?(?:(?:predicted)?masks?|outlines)|cp[ _-]output|merged?|overlay|composite|thumb(?:nail)?"
)
# The ending of a mask or a merged copy, which follows the name of what it was made from.
SIDE_FILE = re.compile(rf"(?:[ _.-](?:nuclei|cells?))?[ _.-](?:{DERIVED.pattern}|labels|seg)$", re.IGNORECASE)
_SLICE = re.compile(r"[ _-]?(?<![a-z])z\d{1,4}(?!\d)", re.IGNORECASE)
_NUMBER_AND_WORD = re.compile(
    rf"(?:(?:{CHANNEL_NUMBER.pattern}|(?<![a-z])c\d)[ _-]?)?{CHANNEL_WORD.pattern}"
    rf"(?:[ _-]{CHANNEL_WORD.pattern})*(?:[ _-]?{CHANNEL_NUMBER.pattern})?",
    re.IGNORECASE,
)
# ImageXpress follows the wavelength with an identifier of its own for each file.
_NUMBER = re.compile(rf"_w\d[0-9a-f]{{8}}-[0-9a-f-]{{27}}|{CHANNEL_NUMBER.pattern}", re.IGNORECASE)
_SHORT_NUMBER = re.compile(r"(?<![a-z])c[=_]?0{0,2}\d(?!\d)|(?<=\d)d\d$", re.IGNORECASE)
_NUMBERED = re.compile(rf"{CHANNEL_NUMBER.pattern}|(?<![a-z0-9])c\d(?![a-z0-9])", re.IGNORECASE)
_ANY_ENDING = re.compile(r"(?<![^\W_])[^\W_]+$")
_HYPHENATED_ENDING = re.compile(r"(?<=[_ /])[^\W_]+(?:-[^\W_]+)+$")
_TERM = re.compile(rf"{CHANNEL_WORD.pattern}(?:-[a-z]\w*)?", re.IGNORECASE)  # DNA-PK is not DNA
_GAP = "\0"


class Member(NamedTuple):
    file: int
    channel: str  # the part of its name that tells it from the field's other files


def files_by_sample(names: Sequence[str], pattern: str | None = None) -> dict[str, list[str]]:
    """A sample for each well; or else for each field, with its masks and merged copies."""
    if wells := files_by_well(names, pattern):
        has_several_plates = len({plate for plate, _ in wells}) > 1
        samples = {
            f"{plate} {well}" if has_several_plates else well: own for (plate, well), own in wells.items()
        }
    else:
        images = [name for name in names if not SIDE_FILE.search(stem(name))]
        fields = group_files([stem(name) for name in images])
        samples = {field_name(key): [images[one.file] for one in members] for key, members in fields.items()}
    owners = {stem(name).lower(): own for sample, own in samples.items() for name in (f"{sample}.tif", *own)}
    for name in names:
        if (ending := SIDE_FILE.search(stem(name))) and name not in (
            own := owners.get(stem(name)[: ending.start()].lower(), [name])
        ):
            own.append(name)
    return {sample: own for sample, own in samples.items() if wells or len(own) > 1}


def files_of_wells(names: Sequence[str], parameters: LocalizationParameters) -> dict[str, list[str]]:
    """Empty unless the names are a plate's."""
    pattern = parameters.name_pattern
    return files_by_sample(names, pattern) if files_by_well(names, pattern) else {}


def group_files(names: Sequence[str], count: int = 0) -> dict[str, list[Member]]:
    """The files of each field, by the field's name. `names` are paths without endings, in natural order.

    `count` is the number of channels, where the user gave it. Files that differ only in a Z number have
    the same `channel`.
    """
    rests = _without_slices(names)
    fields: dict[str, list[Member]] = {}
    left = set(range(len(names)))
    patterns = [] if count == 1 else [_NUMBER_AND_WORD, CHANNEL_WORD, _NUMBER, _SHORT_NUMBER]
    for pattern in patterns + [_ANY_ENDING] * (count > 1):
        options: dict[str, list[Member]] = defaultdict(list)
        for file in sorted(left):
            for key, channel in _cuts(rests[file], pattern):
                options[key].append(Member(file, channel))
        # Where two parts of a name could be the channel, the later one is.
        for key, members in sorted(options.items(), key=lambda option: -option[0].index(_GAP)):
            members = [member for member in members if member.file in left]
            channels = {member.channel for member in members}
            if _are_channels(channels) and (len(channels) == count or pattern is not _ANY_ENDING):
                fields[key] = members
                left -= {member.file for member in members}
    if not count:
        fields |= _beside_a_named_channel(rests, left)
    if not fields and count == len(set(rests)) > 1:
        return {"field": [Member(file, rest.rpartition("/")[2]) for file, rest in enumerate(rests)]}
    for file in sorted(left):
        words = _TERM.findall(rests[file].rpartition("/")[2])
        fields.setdefault(rests[file], []).append(Member(file, words[-1] if words else ""))
    return dict(sorted(fields.items(), key=lambda field: field[1][0].file))


def field_name(key: str) -> str:
    """A path, without the separators that the channel's name left behind."""
    joined = re.sub(rf"[ _.-]*{_GAP}+([ _.-]*)", r"\1", key)
    return "/".join(filter(None, (part.strip(" _.-") for part in joined.split("/")))) or "field"


def _beside_a_named_channel(names: Sequence[str], left: set[int]) -> dict[str, list[Member]]:
    """Files such as `a_DAPI` and `a_LaminB1`, where only one ending is a known word. Takes from `left`."""
    options: dict[str, list[Member]] = defaultdict(list)
    for file in sorted(left):
        for key, channel in chain(_cuts(names[file], _ANY_ENDING), _cuts(names[file], _HYPHENATED_ENDING)):
            options[key].append(Member(file, channel))
    fields = {}
    for key, members in options.items():
        channels = {member.channel for member in members if member.file in left}
        if len(channels) > 1 and any(map(CHANNEL_WORD.fullmatch, channels)):
            fields[key] = [member for member in members if member.file in left]
            left -= {member.file for member in members}
    return fields


def _are_channels(parts: set[str]) -> bool:
    """A word or a number that several share, as in `C1_blue` and `C1_green`, belongs to the field's name."""
    pieces = [
        piece.lower() for part in parts for piece in {*CHANNEL_WORD.findall(part), *_NUMBERED.findall(part)}
    ]
    return len(parts) > 1 and len(pieces) == len(set(pieces))


def _cuts(name: str, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    for match in pattern.finditer(name):
        yield name[: match.start()] + _GAP + name[match.end() :], match[0].lstrip("_")


def _without_slices(names: Sequence[str]) -> list[str]:
    bare = [_SLICE.sub("", name) for name in names]
    spellings: dict[str, set[str]] = defaultdict(set)
    for name, rest in zip(names, bare, strict=True):
        spellings[rest].add(name)
    return [rest if len(spellings[rest]) > 1 else name for name, rest in zip(names, bare, strict=True)]
