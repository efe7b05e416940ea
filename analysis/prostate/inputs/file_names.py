"""What the name of a volume's file says that it holds. The declaration imports this, so it stays light."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

VOLUME_SUFFIX = r"\.(nii(\.gz)?|mha|nrrd)$"
GLAND, ZONES, UNUSED = "gland", "zones", "unused"
_B_VALUE = r"(?<![a-z])b(?:val(?:ue)?)?[ =_-]?(\d{1,4})(?![\d_,/-]\d|\d)"


def _words(pattern: str) -> str:
    return rf"(?<![a-z])({pattern})(?![a-z])"


# The first that matches a name wins, since a mask is often named after its T2, and an ADC map after its DWI.
_ROLES = {
    UNUSED: _words("lesions?|tumou?rs?|detection|cor|coronal|sag|sagittal"),
    GLAND: _words("(whole)?gland|prostate[ _.-]?(mask|seg|segmentation)"),
    ZONES: _words("zones"),
    "mask": _words("mask|seg|segmentation|labels?"),
    "adc": r"(?<!e)adc",
    "dwi": r"dwi|hbv|diff|bval",
    "t2": r"(?<![a-z])t2|(ax|axial|tra|tse|fse)t2",
}
_CHANNELS = {"0000": "t2", "0001": "adc", "0002": "dwi"}  # nnU-Net's, in PI-CAI's order


def stem_of(name: str) -> str:
    return re.sub(VOLUME_SUFFIX, "", PurePosixPath(name).name.lower())


def is_volume(name: str) -> bool:
    return bool(re.search(VOLUME_SUFFIX, name, re.IGNORECASE))


def named_b_value(text: str) -> int | None:
    """Where the text names just one."""
    found = re.findall(_B_VALUE, text)
    return int(found[0]) if len(found) == 1 else None


def file_b_value(name: str) -> int | None:
    """Only after the sequence's word, or alone, since a case may be called B12."""
    stem = stem_of(name)
    return named_b_value(re.split("dwi|hbv|diff|(?=bval)", stem, maxsplit=1)[-1])


def roles_of(names: Sequence[str]) -> dict[str, str]:
    """For each volume's name: t2, adc, dwi, or what else it is."""
    stems = {name: stem_of(name) for name in names if is_volume(name)}
    # "patient2_t1" holds t2 too, so letters may come before it only where no name has it as a word.
    has_word = any(re.search(_ROLES["t2"], stem) for stem in stems.values())
    patterns = _ROLES if has_word else _ROLES | {"t2": "t2(?!_000)"}
    roles = {}
    for name, stem in stems.items():
        by_word = (role for role, pattern in patterns.items() if re.search(pattern, stem))
        by_ending = (
            "dwi" if re.search(r"(^|[ _.-])b\d{2,4}$", stem) else _CHANNELS.get(stem.rpartition("_")[2])
        )
        roles[name] = next(by_word, by_ending or UNUSED)
    return roles


def group_files(names: Sequence[str]) -> dict[str, list[str]]:
    """A case is what stands before t2 in a T2's name, and has the files whose names start with it."""
    cases = [
        re.split(rf"(?i)(ax|axial|tra|tse|fse)?[ _.-]?t2|_0000{VOLUME_SUFFIX}", name)[0].rstrip(" _.-")
        for name, role in roles_of(names).items()
        if role == "t2"
    ]
    groups = defaultdict(list)
    for name in names:
        own = [
            case for case in cases if not case or re.match(rf"{re.escape(case)}[ _.-]", name, re.IGNORECASE)
        ]
        if own or name.lower().endswith((".dcm", ".ima")):
            groups[max(own, key=len, default="") or "examination"].append(name)
    return dict(groups)
