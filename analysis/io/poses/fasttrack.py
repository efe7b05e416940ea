"""FastTrack's `tracking.txt`."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.io.poses.grid import Grid, plain_titles
from analysis.io.poses.poses import Poses, positive
from analysis.io.poses.table import read_track_table

_NAMES = {"imagenumber": "frame", "id": "id"} | {
    axis + part: f"{node} {axis}"
    for part, node in (("head", "head"), ("body", "center"), ("tail", "tail"))
    for axis in "xy"
}
_HALF_LENGTH = "bodymajoraxislength"


def is_fasttrack(cells: Sequence[str]) -> bool:
    return {"xbody", "ybody", "imagenumber", "id"} <= set(plain_titles(cells))


def read_fasttrack(grid: Grid) -> Poses:
    """Its head and tail are the middles of the body's halves, so the length comes from the body's ellipse."""
    titles, half = plain_titles(grid.header), None
    if _HALF_LENGTH in titles:
        position = titles.index(_HALF_LENGTH)
        half = positive(grid.read([position])[grid.title(position)].median())
    poses = read_track_table(grid.renamed(_NAMES))
    return replace(poses, kind="FastTrack tracks", body_length=half and 2 * half)
