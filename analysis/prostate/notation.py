"""Positions, outlines and PI-RADS categories as people type them. Each reader raises `ValueError`."""

import math
import re

from analysis.core.polygons import Corners, parse_named

Position = tuple[float, float, float]  # LPS mm


def parse_position(text: str) -> Position:
    bare = text.replace("−", "-").strip(" ()[]\r")
    # Three numbers with spaces between them may have decimal commas.
    spaced = [word.strip(",").replace(",", ".") for word in bare.split()]
    x, y, z = (float(word) for word in (spaced if len(spaced) == 3 else bare.split(",")))
    if not math.isfinite(x + y + z):
        raise ValueError
    return x, y, z


def parse_categories(text: str) -> dict[int | Position, int]:
    """From `1: 4; -38.6,42.3,21.4: 3`. A lesion is named by its rank or by its position."""
    categories: dict[int | Position, int] = {}
    for part in filter(str.strip, re.split(r"[;\n]", text)):
        match = re.fullmatch(r"(?:lesion)?([^:=]+)[:=] *(?:pi-?rads)? *([1-5])", part.strip().lower())
        try:
            if match is None:
                raise ValueError
            lesion = int(match[1]) if match[1].strip().isdigit() else parse_position(match[1])
        except ValueError:
            raise ValueError(
                "write a lesion's number or x,y,z, then its category from 1 to 5, like 1: 4; 2: 3"
            ) from None
        if categories.setdefault(lesion, int(match[2])) != int(match[2]):
            raise ValueError("give each lesion one category")
    return categories


def parse_outlines(text: str) -> list[tuple[int, Corners]]:
    """From `12: x,y x,y x,y; 13: none`. A slice with none gets a polygon without area."""
    named = parse_named(re.sub(r"(?i): *none\b", ": 0,0 0,0 0,0", text))
    if not all(name.isdecimal() for name, _ in named):
        raise ValueError("name each outline by the number of its slice, like 12: x,y x,y x,y")
    return [(int(name), corners) for name, corners in named]
