"""TrackMate's table of spots."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from natsort import natsorted

from analysis.io.poses.grid import Grid, plain_titles
from analysis.io.poses.poses import Poses
from analysis.io.tables.trackmate import read_trackmate

_CM_IN_UM = 1e-4


def is_trackmate(cells: Sequence[str]) -> bool:
    return {"track_id", "position_x"} <= set(plain_titles(cells))


def read_spots(grid: Grid) -> Poses:
    spots = read_trackmate(grid.file)
    assert spots
    table, names = spots.table, natsorted(spots.table["track"].unique())
    factor = spots.um_per_unit * _CM_IN_UM if spots.um_per_unit else 1
    return Poses(
        grid.file.name,
        "TrackMate spots",
        table["frame"].to_numpy(),
        table["track"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64),
        table.select("x", "y").to_numpy()[:, None] * factor,
        names,
        ["center"],
        unit="cm" if spots.um_per_unit else "px",
        stated_rate=spots.stated_rate,
    )
