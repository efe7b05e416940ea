"""Polygons and identity swaps as text, which is how the viewer and `--set` give them."""

import re
from typing import NamedTuple

MAX_CORNERS = 2000
MAX_ZONES = 50

Corners = list[tuple[float, float]]

_NUMBER = r"[-+]?(?:\d{1,7}(?:\.\d*)?|\.\d+)"
_CORNER = re.compile(rf"({_NUMBER}),({_NUMBER})")
_SWAP = re.compile(r"(\d{1,10})\s*:([^,]+),([^,]+)")


class Swap(NamedTuple):
    frame: int
    first: str
    second: str


def parse_corners(text: str) -> Corners:
    words = re.sub(r"[()\[\];]", " ", re.sub(r", *", ",", re.sub(r"[)\]]\s*,", " ", text))).split()
    corners = [(float(match[1]), float(match[2])) for word in words if (match := _CORNER.fullmatch(word))]
    if len(corners) < len(words) or not 3 <= len(corners) <= MAX_CORNERS:
        raise ValueError(f"a polygon is 3 to {MAX_CORNERS} corners, written like 0,0 100,0 100,80.5")
    return corners


def parse_zones(text: str) -> dict[str, Corners]:
    zones: dict[str, Corners] = {}
    for part in filter(str.strip, text.split(";")):
        name, _, corners = (piece.strip() for piece in part.rpartition(":"))
        if not name or name in zones or len(zones) == MAX_ZONES:
            raise ValueError(
                f"give up to {MAX_ZONES} zones, each with its own name, like top: 0,0 9,0 9,5; ..."
            )
        zones[name] = parse_corners(corners)
    return zones


def parse_swaps(text: str) -> list[Swap]:
    swaps = []
    for part in filter(str.strip, text.split(";")):
        if not (match := _SWAP.fullmatch(part.strip())):
            raise ValueError("a swap is a frame and two animals, written like 120: 3, 5; 480: 1, 3")
        swaps.append(Swap(int(match[1]), match[2].strip(), match[3].strip()))
    return swaps


def plain_name(name: str) -> str:
    """An animal's or a zone's name, without the marks that separate things here."""
    return " ".join(re.sub(r"[;,]", " ", name).split())[:60]
