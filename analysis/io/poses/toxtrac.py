"""ToxTrac's tracks: `Tracking_RealSpace.txt` in mm and seconds, or `Tracking.txt` in pixels and frames."""

import re
from collections.abc import Sequence
from dataclasses import replace

from analysis.core.inputs import InputFile
from analysis.io.poses.grid import Grid, find_grids, plain_titles
from analysis.io.poses.poses import Poses
from analysis.io.poses.table import read_track_table

_NAMES = {
    "time (sec)": "time",
    "arena": "arena",
    "track": "track",
    "pos. x (mm)": "x (mm)",
    "pos. y (mm)": "y (mm)",
    "label": "filled",
}
_UNSEEN = ("0", "3")  # the labels of predicted and of interpolated positions
_WIDTHS = (6, 11)  # newer versions put a bounding box before the label
_FILE = re.compile(r"(?:^|/)Tracking(_\d+)?\.txt$", re.IGNORECASE)


def is_toxtrac(cells: Sequence[str]) -> bool:
    return set(_NAMES) <= set(plain_titles(cells))


def read_real_space(grid: Grid) -> Poses:
    return _labelled(read_track_table(grid.renamed(_NAMES), _UNSEEN, timed=True))


def read_pixels(file: InputFile) -> Poses | None:
    """It has no header, so it is known by its name. None for any other file."""
    grids = find_grids(file, lambda cells: len(cells) in _WIDTHS and "".join(cells[:3]).isdigit())
    if not _FILE.search(file.name) or (grid := next(grids, None)) is None:
        return None
    header = ["frame", "arena", "track", "x", "y", *[""] * (len(grid.header) - 6), "filled"]
    layout = replace(grid.layout, header=(), first_line=grid.layout.first_line - 1)
    return _labelled(read_track_table(replace(grid, header=header, layout=layout), _UNSEEN))


def _labelled(poses: Poses) -> Poses:
    """Each arena may have a file of its own, with its number."""
    return replace(poses, kind="ToxTrac tracks", recording=re.sub(r"_\d+(?=\.\w+$)", "_*", poses.name))
