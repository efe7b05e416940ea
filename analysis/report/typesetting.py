"""From a Typst layout to a PDF. A layout reads everything as data, so that no text becomes markup."""

import json
import shutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import matplotlib
import typst


def typeset(layout: Path, content: Mapping[str, object], folder: Path) -> bytes:
    """The layout finds `content` in content.json, and its pictures in the scratch `folder`."""
    (folder / "content.json").write_text(json.dumps(content))
    return bytes(typst.compile(str(shutil.copy(layout, folder)), root=str(folder), font_paths=_fonts()))


@cache
def _fonts() -> typst.Fonts:
    """matplotlib's DejaVu Sans is on every installation; the machine's own fonts supply other scripts."""
    return typst.Fonts(font_paths=[str(Path(matplotlib.get_data_path()) / "fonts" / "ttf")])
