"""TRex's exports: a file for each animal, as NPZ or CSV."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.poses.arrays import read_npz
from analysis.io.poses.grid import Grid
from analysis.io.poses.poses import Poses, damaged, positive

_CENTRES = ("#wcentroid", "#centroid", "#pcentroid", "")  # plain X and Y are the head
_FIELDS = ("frame", "time", "missing", "ANGLE", *(axis + centre for centre in _CENTRES for axis in "XY"))
_MARKS = {"X#wcentroid", "X#pcentroid", "X#centroid", "midline_length", "num_pixels", "SPEED#wcentroid"}


def _fields(cells: Sequence[str]) -> list[str]:
    """As TRex spells them."""
    spellings = {name.casefold(): name for name in (*_FIELDS, *_MARKS)}
    return [spellings.get(cell.partition("(")[0].strip().casefold(), "") for cell in cells]


def is_trex(cells: Sequence[str]) -> bool:
    return bool(_MARKS & set(_fields(cells)))


def read_csv(grid: Grid) -> Poses:
    fields = _fields(grid.header)
    positions = {name: fields.index(name) for name in _FIELDS if name in fields}
    _centre(grid.file.name, positions)
    table = grid.read(positions.values())
    return _poses(grid.file.name, {name: table[grid.title(n)].to_numpy() for name, n in positions.items()})


def read_archive(file: InputFile) -> Poses:
    return _poses(file.name, read_npz(file, (*_FIELDS, "cm_per_pixel")))


def _centre(name: str, fields: dict[str, Any]) -> str:
    for centre in _CENTRES:
        if {"frame", f"X{centre}", f"Y{centre}"} <= set(fields):
            return centre
    raise InputError(
        f"It lacks frame, X or Y: of those that TRex writes, it has {', '.join(fields) or 'none'}.",
        "Add frame, X#wcentroid and Y#wcentroid to TRex's output fields, and export again.",
        file=name,
        code="missing_column",
    )


def _poses(name: str, fields: dict[str, Array]) -> Poses:
    cm_per_pixel = positive(fields.pop("cm_per_pixel", None))
    centre, frames = _centre(name, fields), fields["frame"]
    if (
        any(values.shape != (frames.size,) for values in fields.values())
        or not (np.abs(frames) < 2**53).all()
    ):
        raise damaged(name)
    points = np.column_stack([fields[f"X{centre}"], fields[f"Y{centre}"]]) / (cm_per_pixel or 1)
    if "missing" in fields:
        points[fields["missing"] == 1] = np.nan
    timed = np.isfinite(fields.get("time", frames * np.nan))
    seconds = np.ptp(fields["time"][timed]) if timed.any() else 0
    stem = PurePosixPath(name).stem
    animal = re.search(r"(fish|id)\d+$", stem, re.IGNORECASE)
    return Poses(
        name,
        "TRex export",
        frames.round().astype(np.int64),
        np.zeros(len(frames), np.int64),
        points[:, None],
        [animal[0] if animal else stem],
        ["center"],
        headings=fields.get("ANGLE"),
        unit="px" if cm_per_pixel else "TRex cm",
        stated_rate=positive(np.ptp(frames[timed]) / seconds) if seconds else None,
        recording=_recording_of(name),
    )


def _recording_of(name: str) -> str:
    """What the files of one video's animals have in common."""
    return re.sub(r"(fish|id)\d+(?=\.\w+$)", r"\1*", name, flags=re.IGNORECASE)
