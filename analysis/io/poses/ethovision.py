"""EthoVision XT's raw data: a sheet or a text file for each subject, under a block of the trial's details."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.core.errors import InputError
from analysis.io.poses.grid import Grid, find_grids, plain_titles
from analysis.io.poses.poses import CM_IN, Poses, merged
from analysis.io.poses.table import read_track_table

_POINTS = ("center", "nose", "tail")


def is_ethovision(cells: Sequence[str]) -> bool:
    return {"x center", "y center", "recording time"} <= set(plain_titles(cells))


def read_ethovision(first: Grid) -> Poses:
    sheets = [first] if first.layout.reading.separator else find_grids(first.file, is_ethovision)
    subjects, refusals = [], []
    for sheet in sheets:
        try:
            subjects.append(_subject(sheet))
        except InputError as error:
            if error.code != "empty_file":  # an arena may have been empty
                raise
            refusals.append(error)
    if not subjects:
        raise refusals[0]
    if len({subject.recording for subject in subjects}) > 1:
        raise InputError("It holds several trials.", "Export one at a time.", file=first.file.name)
    return merged(first.file.name, subjects)


def _subject(grid: Grid) -> Poses:
    details = {
        cells[0].strip().casefold(): " ".join(cells[1].split()) for cells in grid.above if len(cells) > 1
    }
    below = (row for row in grid.layout.reading.rows() if row[0] >= grid.layout.first_line and any(row[1]))
    line, cells = next(below, (0, []))
    unit = dict(zip(plain_titles(grid.header), plain_titles(cells), strict=False)).get("x center", "")
    if unit not in CM_IN:
        raise InputError(
            f"Under X center it gives {unit!r:.40}, where EthoVision gives the unit.",
            "Export the raw data again with its header, in mm, cm or m.",
            file=grid.file.name,
        )
    names = {f"{axis} {point}": f"{point} {axis} ({unit})" for point in _POINTS for axis in "xy"}
    body = replace(grid, layout=replace(grid.layout, first_line=line + 1))
    poses = read_track_table(body.renamed(names | {"recording time": "time"}), timed=True)
    return replace(
        poses,
        kind="EthoVision export",
        track_names=[details.get("subject name") or "Subject 1"],
        arena_of_track=[details.get("arena name") or "Arena 1"],
        recording=f"{details.get('experiment', '')}, {details['trial name']}"
        if details.get("trial name")
        else "",
    )
