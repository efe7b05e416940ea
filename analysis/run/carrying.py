"""Carrying corrections from one run to the next. Keys change between runs, so it goes by place."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree

from analysis.core.corrected import IS_ADDED
from analysis.core.extents import Extent
from analysis.core.findings import Correction
from analysis.run.corrections import with_corrections

_ROUNDING = 1e-9


def carry_over(
    corrections: Sequence[Correction],
    earlier: pl.DataFrame,
    later: pl.DataFrame,
    extents: Mapping[str, Extent],
    labels: Collection[str],
) -> dict[str, Correction]:
    """Each correction that still applies, by its earlier key, as it reads for the `later` findings.

    `extents` and `labels` are the later run's. A finding that the reviewer added stays added, unless the
    machine now finds it too: then the machine's takes the label, so that it is not counted twice.
    """
    named = earlier.filter(pl.col("key").is_in([correction.key for correction in corrections]))
    keys: dict[str, str] = {}
    for (source,), corrected in with_corrections(named, corrections).group_by("source"):
        if source in extents:
            before, after = earlier.filter(source=source), later.filter(source=source)
            keys |= _counterparts(corrected, before, after, extents[source])
    carried = {}
    for correction in corrections:
        key, place = correction.key, correction.place
        if correction.label not in labels and not correction.excluded:
            continue
        if key in keys and not (place and correction.excluded):
            carried[key] = correction.model_copy(update={"key": keys[key], "place": None})
        elif place and place.source in extents and extents[place.source].holds(place):
            carried[key] = correction
    return carried


def _counterparts(
    corrected: pl.DataFrame, before: pl.DataFrame, after: pl.DataFrame, extent: Extent
) -> dict[str, str]:
    """Two findings are the same if they lie within reach, and neither has a nearer one in the other run."""
    reaches = {"x": extent.reach, "y": extent.reach, "frame": extent.frame_reach}
    axes = [pl.col(axis) / reach for axis, reach in reaches.items() if axis in before and axis in after]

    def places(table: pl.DataFrame) -> NDArray[Any]:
        return table.select(axes).fill_null(0).to_numpy()

    old, new = (KDTree(places(table), balanced_tree=False) for table in (before, after))
    new_keys, old_keys = after["key"], dict[str, str]()
    for key, is_added, place in zip(
        corrected["key"], corrected.select(IS_ADDED).to_series(), places(corrected), strict=True
    ):
        # Where several lie on one spot, the one with the same key is the likeliest.
        within_reach = [
            (float(np.linalg.norm(new.data[row] - place)), new_keys[row] != key, row)
            for row in new.query_ball_point(place, 1)
        ]
        if within_reach:
            distance, _, row = min(within_reach)
            # A tie goes to the machine's earlier finding, and not to one that was added beside it.
            if distance + (_ROUNDING if is_added else -_ROUNDING) <= old.query(new.data[row])[0]:
                old_keys.setdefault(new_keys[row], key)
    return {old_key: new_key for new_key, old_key in old_keys.items()}
