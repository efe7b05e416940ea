"""A crop's features as named tuples, from which `NAMES` is read. A model folder relies on their order."""

from collections.abc import Iterator
from typing import NamedTuple


class Quantiles(NamedTuple):
    q5: float
    q25: float
    q50: float
    q75: float
    q95: float
    q99: float


class Moments(NamedTuple):
    spread: float
    skew: float
    tails: float
    top: float


class Match(NamedTuple):
    match: float
    fine_match: float


class Shapes(NamedTuple):
    ridges: float
    blobs: float
    aligned: float  # nearby
    straight: float  # all over


class Peaks(NamedTuple):
    """The heights of the peaks of some ranks, the counts above three heights, and the highest one's place."""

    rank1: float
    rank2: float
    rank4: float
    rank9: float
    rank21: float
    faint: float
    clear: float
    strong: float
    place: float


class Bright(NamedTuple):
    lopsided: float
    spread: float
    place: float
    share: float


class Region(NamedTuple):
    mean: float
    level: Quantiles
    band0: Moments
    band1: Moments
    band2: Moments
    band3: Moments
    dna: Match
    tubules: Match
    er: Match
    fine: Shapes
    coarse: Shapes
    peaks: Peaks
    bright: Bright
    in_dna_holes: float


class Rings(NamedTuple):
    centre: float
    inner: float
    outer: float
    rim_inside: float
    rim_outside: float
    perinuclear: float
    near: float
    middle: float
    far: float


class Zones(NamedTuple):
    edge: float
    under_edge: float
    on_tubules: float
    tubules_over_nucleus: float


class Features(NamedTuple):
    nucleus: Region
    cytoplasm: Region
    ring: Rings
    zone: Zones
    nucleus_size: float
    tubules_hash: float
    er_hash: float
    has_nucleus: float
    has_tubules: float
    has_er: float


def names_of(kind: type, prefix: str = "") -> Iterator[str]:
    """Of a named tuple's numbers, however deep they lie."""
    for name, part in kind.__annotations__.items():
        yield from [prefix + name] if part is float else names_of(part, f"{prefix}{name}_")


NAMES = tuple(names_of(Features))
