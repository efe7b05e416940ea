"""What the names of loose files say about the samples among them."""

import re
from collections import defaultdict
from collections.abc import Sequence

_NUMBERED_IMAGE = re.compile(r"(.*?)(\d+)(\D*)\.(png|jpe?g|bmp|pgm|webp|tiff?)", re.IGNORECASE)
# A TIFF may be a whole recording, so only many with a long counter are taken for frames.
_MIN_TIFF_FRAMES, _MIN_TIFF_DIGITS = 20, 3


def numbered_frames(names: Sequence[str]) -> dict[str, list[str]]:
    """Images that differ only in their last number are one sample."""
    alike = defaultdict(list)
    for name in names:
        if match := _NUMBERED_IMAGE.fullmatch(name):
            before, counter, after, suffix = match.groups()
            is_tiff = suffix.lower().startswith("tif")
            if not is_tiff or len(counter) >= _MIN_TIFF_DIGITS:
                alike[(before + after).strip("_-. ") or "frames", is_tiff].append(name)
    return {
        stem: files
        for (stem, is_tiff), files in alike.items()
        if len(files) >= (_MIN_TIFF_FRAMES if is_tiff else 2)
    }
