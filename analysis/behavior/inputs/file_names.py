"""Which loose files of a folder are one recording, by their names alone."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

_VIDEO = re.compile(r"\.(mp4|m4v|mov|avi|mkv|webm|wmv)$", re.IGNORECASE)
_OUTLINE = re.compile(
    r"(arena|zone|wall|border|outline|polygon)s?[\W_\d]*\.(csv|tsv|txt|xlsx)$", re.IGNORECASE
)
_ANIMAL = re.compile(
    r"(_(fish|id)\d+|[\W_]*(arena \d+[\W_]+)?subject \d+)$", re.IGNORECASE
)  # TRex; EthoVision


def group_files(names: Sequence[str]) -> dict[str, list[str]]:
    """A video with the files named after it, and one tracker's files of each animal.

    An outline that is named after no recording belongs to each.
    """
    stems = {name: PurePosixPath(name).stem for name in names}
    groups: dict[str, list[str]] = {}
    shared = []
    for name in sorted(names, key=lambda name: (not _VIDEO.search(name), bool(_OUTLINE.search(name)))):
        is_outline = _OUTLINE.search(name)
        owners = [] if _VIDEO.search(name) else [key for key in groups if _is_named_after(stems[name], key)]
        owners = [key for key in owners if is_outline or _VIDEO.search(groups[key][0])]
        if owners:
            groups[max(owners, key=len)].append(name)
        elif is_outline:
            shared.append(name)
        else:
            groups.setdefault(_ANIMAL.sub("", stems[name]) or stems[name], []).append(name)
    return {key: [*files, *shared] for key, files in groups.items() if len(files) + len(shared) > 1}


def _is_named_after(stem: str, recording: str) -> bool:
    """DeepLabCut adds its own name with nothing between."""
    return bool(re.match(rf"{re.escape(recording)}($|[\W_]|DLC)", stem, re.IGNORECASE))
