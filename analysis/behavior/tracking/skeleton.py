"""Which of an animal's body points are its head, centre and tail."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.core.arrays import Floats, Integers

# In order of preference. A tail's base is steadier than its tip, but the tip gives the body's length.
_HEADS = ("head", "nose", "snout", "mouth", "beak", "rostrum", "front", "anterior")
_CENTRES = ("center", "centre", "centroid", "bodycenter", "bodycentre", "thorax", "body", "midbody", "middle")
_TAILS = ("tailend", "tail", "tailbase", "tailbasis", "tti", "tailtip", "abdomen", "stinger", "posterior")
_RODENT_WORDS = ("ear", "paw", "hip", "snout")  # whose tail is no part of the body's length


@dataclass(frozen=True)
class Skeleton:
    nodes: tuple[str, ...]
    edges: tuple[tuple[int, int], ...]
    centre: int
    head: int | None = None
    tail: int | None = None

    @property
    def limbs(self) -> list[int]:
        """Every node but the centre."""
        return [node for node in range(len(self.nodes)) if node != self.centre]


HEAD_CENTRE_TAIL = Skeleton(("head", "center", "tail"), ((0, 1), (1, 2)), centre=1, head=0, tail=2)


def with_skeleton(
    points: Floats, nodes: Sequence[str], edges: Sequence[tuple[int, int]]
) -> tuple[Floats, Skeleton]:
    """Takes (rows, nodes, xy). Where no node is a centre, one is added between head and tail, or amid all."""
    if len(nodes) == 1:
        return points, Skeleton(tuple(nodes), (), 0)
    plain = [re.sub(r"[\W_]", "", node.casefold()) for node in nodes]
    is_rodent = any(word in node for node in plain for word in _RODENT_WORDS)
    head, centre, tail = (
        next((plain.index(name) for name in names if name in plain), None)
        for names in (_HEADS, _CENTRES, ("tailbase", "tti", *_TAILS) if is_rodent else _TAILS)
    )
    if centre is None:
        middle = _middle(points) if head is None or tail is None else (points[:, head] + points[:, tail]) / 2
        points, centre = np.concatenate([points, middle[:, None]], 1), len(nodes)
        nodes = [*nodes, "center"]
    return points, Skeleton(tuple(nodes), tuple(edges or _shortest_tree(points)), centre, head, tail)


def give_centres(points: Floats, tracks: Integers, centre: int) -> None:
    """An animal of another kind has body points of its own. Its centre is put amid them."""
    for track in np.setdiff1d(tracks, tracks[np.isfinite(points[:, centre, 0])]):
        own = points[tracks == track]
        is_foreign = np.isnan(points[tracks != track, :, 0]).all(0)
        if np.isfinite(own[:, is_foreign]).any():
            points[tracks == track, centre] = _middle(own)


def _middle(points: Floats) -> Floats:
    """Of the nodes that are nearly always seen, since a mean of varying nodes would jump about."""
    seen = np.isfinite(points[..., 0]).mean(0)
    return np.asarray(points[:, seen >= 0.9 * seen.max()].mean(1))


def _shortest_tree(points: Floats) -> list[tuple[int, int]]:
    from scipy.sparse.csgraph import minimum_spanning_tree

    sample = points[:: len(points) // 200 + 1]
    apart = np.ma.masked_invalid(np.linalg.norm(sample[:, :, None] - sample[:, None], axis=-1))
    tree = minimum_spanning_tree(np.ma.median(apart, axis=0).filled(0))
    return [(int(a), int(b)) for a, b in zip(*tree.nonzero(), strict=True)]
