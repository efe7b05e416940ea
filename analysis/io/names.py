"""Naming the images of a sample."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath


def stem(name: str) -> str:
    return re.sub(r"(\.ome)?\.[a-z][a-z0-9]{1,6}(\.gz)?$", "", PurePosixPath(name).name, flags=re.IGNORECASE)


def source_names(short: Sequence[str], full: Sequence[str]) -> list[str]:
    """Each short name, or the full one where that is taken. All differ, and are fit for a file name."""
    counts = Counter(name.lower() for name in short)
    names: dict[str, str] = {}
    for number, (name, fallback) in enumerate(zip(short, full, strict=True), 1):
        name = name if counts[name.lower()] == 1 else fallback
        name = re.sub(r'[/\\:*?"<>|\x00-\x1f]|^[.=+@-]', "_", name)
        name = name.encode()[:200].decode(errors="ignore") or "image"
        while name.lower() in names:
            name = f"{name}-{number}"
        names[name.lower()] = name
    return list(names.values())
