"""What a file's name alone says of its part in a sample."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import PurePosixPath

from analysis.io.names import stem

SCANNER_SUFFIXES = (".svs", ".ndpi", ".scn", ".bif", ".mrxs", ".czi", ".dcm")
_IMAGE_SUFFIXES = (*SCANNER_SUFFIXES[:-1], ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".webp", ".bmp")
_MASK = re.compile(r"(.+)[_\-. ](instances?|masks?|labels|nuclei)")
_GLASS_WORDS = {"label", "macro", "overview", "thumbnail", "thumb", "preview", "barcode"}


def is_mask(name: str, image_stems: Container[str]) -> bool:
    """Whether it is named as one of the images, whose stems are in lower case, plus a mask's ending."""
    match = _MASK.fullmatch(stem(name).lower())
    return match is not None and match[1] in image_stems


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", stem(name).lower()))


def shows_the_glass(name: str) -> bool:
    """Whether it is named as a scanner's photograph of the label, or of the whole slide with it."""
    return not name.lower().endswith(SCANNER_SUFFIXES) and bool(_words(name) & _GLASS_WORDS)


def shows_only_the_glass(name: str) -> bool:
    return shows_the_glass(name) and _words(name) <= _GLASS_WORDS | {"slide"}


def beginnings(name: str) -> Iterator[str]:
    """The starts of a file's own name that end a word, in lower case, from the longest."""
    own = PurePosixPath(name).name.lower()
    return (own[:end] for end in range(len(own), 0, -1) if not own[end : end + 1].isalnum())


def group_files(names: Sequence[str]) -> dict[str, list[str]]:
    """Each image with the files that are named after it. Loose DICOM files are one slide."""
    pictures = [name for name in names if name.lower().endswith(_IMAGE_SUFFIXES)]
    stems = {stem(name).lower() for name in pictures}
    images = {
        stem(name).lower(): stem(name)
        for name in pictures
        if not (is_mask(name, stems) or shows_the_glass(name))
    }
    groups = defaultdict(list)
    for name in names:
        if name.lower().endswith(".dcm"):
            groups["dicom-slide"].append(name)
        elif owner := next((images[start] for start in beginnings(name) if start in images), None):
            groups[owner].append(name)
    return {owner: files for owner, files in groups.items() if len(files) > 1}
