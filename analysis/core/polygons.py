"""Polygons as text, as the viewers and `--set` give them. Corners are x,y in the source's pixels."""

import re

MAX_CORNERS = 2000
MAX_NAMED = 400  # the wells of a 384-well plate
MAX_TEXT = 200_000

Corners = list[tuple[float, float]]

_NUMBER = r"[-+]?(?:\d{1,7}(?:\.\d*)?|\.\d+)"
_CORNER = re.compile(rf"({_NUMBER}),({_NUMBER})")


def parse_corners(text: str) -> Corners:
    """From `0,0 100,0 100,80.5`, or `[(0, 0), (100, 0), (100, 80.5)]`.

    Raises `ValueError`, which a parameter's validator turns into a refusal.
    """
    unbracketed = re.sub(r"[()\[\];]", " ", re.sub(r"[)\]]\s*,", " ", text))
    words = re.sub(r", *", ",", unbracketed).split()
    corners = [(float(match[1]), float(match[2])) for word in words if (match := _CORNER.fullmatch(word))]
    if len(corners) < len(words) or not 3 <= len(corners) <= MAX_CORNERS:
        raise ValueError(f"a polygon is 3 to {MAX_CORNERS} corners, written like 0,0 100,0 100,80.5")
    return corners


def parse_named(text: str, *, may_repeat: bool = False) -> list[tuple[str, Corners]]:
    """From `top: 0,0 9,0 9,5; nest: 5,5 9,5 9,9`. With `may_repeat`, several polygons may share a name."""
    named: list[tuple[str, Corners]] = []
    for part in filter(str.strip, text.split(";")):
        name, _, corners = (piece.strip() for piece in part.rpartition(":"))
        is_repeat = not may_repeat and any(name == earlier for earlier, _ in named)
        if not name or is_repeat or len(named) == MAX_NAMED:
            which = "a" if may_repeat else "its own"
            raise ValueError(
                f"give up to {MAX_NAMED} polygons, each with {which} name, like top: 0,0 9,0 9,5; ..."
            )
        named.append((name, parse_corners(corners)))
    return named
