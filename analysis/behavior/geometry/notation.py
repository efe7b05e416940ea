"""Arenas, zones, periods, points and swaps as text, which is how the viewer and `--set` give them.

Each parser raises `ValueError`, which a parameter's validator turns into a refusal.
"""

import re
from typing import NamedTuple

from analysis.core.polygons import MAX_NAMED, Corners, parse_corners, parse_named

MAX_ZONES = 50
MAX_PERIODS = 50
MAX_POINTS = 20

_NUMBER = r"\d{1,9}(?:\.\d*)?"
_SWAP = re.compile(r"(\d{1,10})\s*:([^,]+),([^,]+)")
_PERIOD = re.compile(rf"([^:]+):\s*({_NUMBER})\s*s?\s*(?:[-–]|to)\s*({_NUMBER})?\s*s?")
_GRID = re.compile(r"(\d{1,3})\s*[x×*]\s*(\d{1,3})", re.IGNORECASE)
_POINT = re.compile(rf"({_NUMBER}),({_NUMBER})")


class Swap(NamedTuple):
    frame: int
    first: str
    second: str


def parse_arenas(text: str) -> dict[str, Corners]:
    """One polygon, whose name is empty, or several with names."""
    return dict(parse_named(text)) if ":" in text else {"": parse_corners(text)}


def parse_zones(text: str) -> dict[str, Corners]:
    zones = dict(parse_named(text))
    if len(zones) > MAX_ZONES:
        raise ValueError(f"give up to {MAX_ZONES} zones, like top: 0,0 9,0 9,5; ...")
    return zones


def parse_names(text: str) -> list[str]:
    return [part.strip() for part in text.split(";") if part.strip()]


def parse_grid(text: str) -> tuple[int, int]:
    """Rows and columns."""
    match = _GRID.fullmatch(text.strip())
    if not match or not 1 <= int(match[1]) * int(match[2]) <= MAX_NAMED:
        raise ValueError(f"a grid is rows by columns, of up to {MAX_NAMED} arenas, written like 8x12")
    return int(match[1]), int(match[2])


def parse_periods(text: str) -> dict[str, tuple[float, float]]:
    """Each one's start and end. An open end is infinite."""
    periods: dict[str, tuple[float, float]] = {}
    for part in parse_names(text):
        match = _PERIOD.fullmatch(part)
        if not match or float(match[2]) >= float(match[3] or "inf") or match[1].strip() in periods:
            raise ValueError("give each period its own name, a start and a later end, like a: 0-60; b: 60-90")
        periods[match[1].strip()] = float(match[2]), float(match[3] or "inf")
    if len(periods) > MAX_PERIODS:
        raise ValueError(f"give up to {MAX_PERIODS} periods, like a: 0-60; b: 60-90")
    return periods


def parse_points(text: str) -> list[tuple[float, float]]:
    words = re.sub(r"[()\[\];]", " ", re.sub(r", *", ",", text)).split()
    points = [(float(match[1]), float(match[2])) for word in words if (match := _POINT.fullmatch(word))]
    if not 1 <= len(points) == len(words) <= MAX_POINTS:
        raise ValueError(f"give up to {MAX_POINTS} points, written like 120,85 300,41.5")
    return points


def parse_swaps(text: str) -> list[Swap]:
    swaps = []
    for part in parse_names(text):
        if not (match := _SWAP.fullmatch(part)):
            raise ValueError("a swap is a frame and two animals, written like 120: 3, 5; 480: 1, 3")
        swaps.append(Swap(int(match[1]), match[2].strip(), match[3].strip()))
    return swaps


def plain_name(name: str) -> str:
    """An animal's, an arena's or a zone's name, without the marks that separate things here."""
    return " ".join(re.sub(r"[;,]", " ", name).split())[:60]
