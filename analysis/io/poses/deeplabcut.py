"""DeepLabCut's tables, as CSV or as pandas wrote them to HDF5."""

import pickletools
from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np

from analysis.core.arrays import Array, Floats
from analysis.core.errors import InputError
from analysis.io.poses.grid import Grid
from analysis.io.poses.hdf5 import as_text, read_array, read_texts
from analysis.io.poses.poses import Poses, check_size, from_dense, split_prefixes

_COORDINATES = ("x", "y", "likelihood")
_UNIQUE = "single"  # the "individual" of a project's unique body parts: corners, or an animal of its own kind
_SURE = 0.9  # the likelihood from which a point is no stray guess
_LEAST_RANGE = 0.03

Heading = tuple[str, str, str]  # individual (or ""), body part, coordinate


def is_deeplabcut(cells: Sequence[str]) -> bool:
    return cells[0].strip().lower() == "coords"


def read_csv(grid: Grid) -> Poses:
    above = {cells[0].strip().lower(): cells for cells in grid.above if cells}
    if "bodyparts" not in above:
        raise InputError("It has no bodyparts row.", "Export it again from DeepLabCut.", file=grid.file.name)
    levels = (above.get("individuals", []), above["bodyparts"], grid.header)
    cells = [
        [level[n].strip() if n < len(level) else "" for level in levels] for n in range(len(grid.header))
    ]
    headings = {
        n: (animal, part, axis.lower())
        for n, (animal, part, axis) in enumerate(cells)
        if axis.lower() in _COORDINATES
    }
    if not headings:
        raise InputError(
            "Its coords row has no x or y.", "Export it again from DeepLabCut.", file=grid.file.name
        )
    table = grid.read([0, *headings], whole=[0])
    values = table.select(map(grid.title, headings)).to_numpy()
    return _poses(grid.file.name, grid.required(table, 0), list(headings.values()), values)


def pandas_frame(content: h5py.File) -> h5py.Group | None:
    """The group in which pandas stored a table, under whatever key."""
    return next((g for g in content.values() if isinstance(g, h5py.Group) and "pandas_type" in g.attrs), None)


def read_hdf5(name: str, group: h5py.Group) -> Poses:
    """In pandas' "table" layout, or its "fixed" one."""
    labels: list[tuple[str, ...]] = []
    blocks = []
    if "table" in group:
        table = read_array(name, group["table"])
        frames = table["index"]
        for key in table.dtype.names or ():
            if key.startswith("values_block"):
                labels += _labels_in_pickle(bytes(group["table"].attrs[f"{key}_kind"]))
                blocks.append(table[key])
    else:
        frames = read_array(name, group["axis1"])
        for block in range(int(group.attrs["nblocks"])):
            key = f"block{block}_items"
            levels = [
                np.array(read_texts(name, group, f"{key}_level{n}"))[
                    read_array(name, group[f"{key}_label{n}"])
                ]
                for n in range(int(group.attrs[f"{key}_nlevels"]))
            ]
            labels += zip(*(level.tolist() for level in levels), strict=True)
            blocks.append(read_array(name, group[f"block{block}_values"]))
    headings = [(label[1] if len(label) > 3 else "", label[-2], label[-1]) for label in labels]
    return _poses(name, frames.astype(np.int64), headings, np.hstack(blocks).astype(np.float64))


def _labels_in_pickle(stored: bytes) -> list[tuple[str, ...]]:
    """pandas keeps column names as a pickle. Its strings are read off here; none of it is ever run."""
    labels, texts = [], []
    memo: dict[Any, str | None] = {}
    last = None
    for operation, argument, _ in pickletools.genops(stored):
        name = operation.name
        if name.endswith("PUT") or name == "MEMOIZE":
            memo[len(memo) if name == "MEMOIZE" else argument] = last
            continue
        is_text = "UNICODE" in name or "STRING" in name
        last = as_text(argument) if is_text else memo[argument] if name.endswith("GET") else None
        if last is not None:
            texts.append(last)
        elif name.startswith("TUPLE"):
            labels.append(tuple(texts))
            texts = []
    return labels


def _poses(name: str, frames: Array, headings: Sequence[Heading], values: Array) -> Poses:
    if not any(animal for animal, _, _ in headings):
        parts = list(dict.fromkeys(part for _, part, coordinate in headings if coordinate in _COORDINATES))
        split = dict(zip(parts, split_prefixes(parts), strict=True))
        headings = [(*split.get(part, ("", part)), coordinate) for _, part, coordinate in headings]
    used = {column: heading for column, heading in enumerate(headings) if heading[2] in _COORDINATES}
    animals, nodes = (list(dict.fromkeys(heading[level] for heading in used.values())) for level in (0, 1))
    check_size(name, len(frames) * len(animals), len(nodes))
    dense = np.full((len(frames), len(animals), len(nodes), 3), np.nan)
    for column, (animal, node, coordinate) in used.items():
        dense[:, animals.index(animal), nodes.index(node), _COORDINATES.index(coordinate)] = values[:, column]
    landmarks = []
    if _UNIQUE in animals and len(animals) > 1:
        own = {node for animal, node, _ in used.values() if animal == _UNIQUE}
        others = {node for animal, node, _ in used.values() if animal != _UNIQUE}
        unique = animals.index(_UNIQUE)
        still = [n for n, node in enumerate(nodes) if node in own and not _moves(dense, unique, n)]
        dense[:, unique, still], landmarks = np.nan, [nodes[n] for n in still]
        kept = [n for n, node in enumerate(nodes) if node in others or n not in still]
        dense, nodes = dense[:, :, kept], [nodes[n] for n in kept]
    likelihoods = dense[..., 2] if np.isfinite(dense[..., 2]).any() else None
    return from_dense(
        name,
        "DeepLabCut table",
        dense[..., :2],
        animals,
        nodes,
        frames,
        likelihoods=likelihoods,
        landmarks=landmarks,
    )


def _moves(dense: Floats, animal: int, node: int) -> bool:
    """Whether a point ranges well beyond a landmark's jitter, judged by how far all the points lie apart."""

    def spread(points: Floats) -> float:
        sure = points[np.isfinite(points[..., :2]).all(-1) & ~(points[..., 2] < _SURE), :2]
        return float(np.hypot(*np.ptp(np.quantile(sure, [0.03, 0.97], axis=0), axis=0))) if len(sure) else 0.0

    return spread(dense[:, animal, node]) > _LEAST_RANGE * spread(dense)
