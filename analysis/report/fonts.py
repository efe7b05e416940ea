"""The fonts of printed reports, which come with the package so that every installation prints alike."""

from functools import cache
from importlib.metadata import files
from pathlib import Path

# DejaVu Sans has Latin, Greek, Cyrillic, Hebrew and Arabic. The CJK font has Korean and Chinese too.
FAMILIES = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans Thai", "Noto Sans Devanagari")
_PACKAGES = ("noto-cjk-sans-jp-regular", "fontpkg-noto-sans-thai", "fontpkg-noto-sans-devanagari")


@cache
def other_scripts() -> list[Path]:
    """The files of the fonts that matplotlib does not bring."""
    installed = (file for package in _PACKAGES for file in files(package) or ())
    return [Path(str(file.locate())) for file in installed if file.suffix in (".otf", ".ttf")]
