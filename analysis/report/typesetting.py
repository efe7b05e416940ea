"""From a Typst layout to a PDF. A layout reads everything as data, so that no text becomes markup."""

import json
import re
import shutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import matplotlib
import typst

from analysis.core.result import Table
from analysis.report import text
from analysis.report.fonts import FAMILIES, other_scripts

STYLE = Path(__file__).with_name("style.typ")
LONGEST_WORD = 18  # characters; `style.typ` lets longer ones break anywhere
LINE_CHARACTERS = 112  # of a table's small type, across the page
_CELL_PADDING = 2  # characters

_DIRECTION_CONTROLS = re.compile("[\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069]")
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_RUN = re.compile(f"[{_RIGHT_TO_LEFT}](?:[^A-Za-z:;\n]*[{_RIGHT_TO_LEFT}])?")


def typeset(layout: Path, content: Mapping[str, object], folder: Path) -> bytes:
    """The layout finds content.json, style.typ and its pictures in the scratch `folder`."""
    (folder / "content.json").write_text(json.dumps(_isolated(content)))
    (folder / "fonts.json").write_text(json.dumps(FAMILIES))
    shutil.copy(STYLE, folder)
    return bytes(typst.compile(str(shutil.copy(layout, folder)), root=str(folder), font_paths=_fonts()))


def _isolated(content: object) -> object:
    """Right-to-left text in Unicode isolates, where it cannot reorder the words and numbers around it."""
    if isinstance(content, Mapping):
        return {name: _isolated(part) for name, part in content.items()}
    if isinstance(content, list | tuple):
        return [_isolated(part) for part in content]
    if not isinstance(content, str):
        return content
    plain = _DIRECTION_CONTROLS.sub("", content)
    if _RIGHT_TO_LEFT_RUN.match(plain) and not re.search("[A-Za-z\n]", plain):
        return f"\u2067{plain}\u2069"  # a whole name, with its own numbers
    return _RIGHT_TO_LEFT_RUN.sub("\u2067\\g<0>\u2069", plain)


def table_parts(table: Table) -> list[dict[str, object]]:
    """For `data-table` in style.typ. A table that is too wide comes in parts, each with its first column."""
    cells = [[text.cell(value) for value in row] for row in table.rows]
    columns = list(zip(table.header, *cells, strict=True))
    least = [_CELL_PADDING + max(map(_longest_word, column)) for column in columns]
    parts = [[0]]
    for index in range(1, len(columns)):
        if sum(least[own] for own in parts[-1]) + least[index] > LINE_CHARACTERS:
            parts.append([0])
        parts[-1].append(index)
    # What is left of the line goes to the columns whose cells would wrap.
    wanted = [
        max(0, _CELL_PADDING + max(map(len, own[1:]), default=0) - n)
        for own, n in zip(columns, least, strict=True)
    ]

    def widths(part: list[int]) -> list[float]:
        spare = LINE_CHARACTERS - sum(least[index] for index in part)
        granted = min(1, spare / max(1, sum(wanted[index] for index in part)))
        return [least[index] + granted * wanted[index] for index in part]

    return [
        {
            "header": [table.header[index] for index in part],
            "widths": widths(part),
            "is_number": [not any(isinstance(row[index], str) for row in table.rows) for index in part],
            "cells": [row[index] for row in cells for index in part],
        }
        for part in parts
    ]


def _longest_word(words: str) -> int:
    return min(LONGEST_WORD, max(map(len, words.split()), default=1))


@cache
def _fonts() -> typst.Fonts:
    """The machine's own fonts supply any further scripts."""
    folders = [Path(matplotlib.get_data_path()) / "fonts" / "ttf", *(file.parent for file in other_scripts())]
    return typst.Fonts(font_paths=list(map(str, folders)))
