"""Distances between nuclei of the same image."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree

_IMAGES_APART_UM = 1e8


def places_um(nuclei: pl.DataFrame, um_per_px: Mapping[str, float]) -> NDArray[np.float64]:
    """Places on one plane, with the images so far apart that one search serves them all."""
    size = pl.col("source").replace_strict(um_per_px, return_dtype=pl.Float64)
    shifts = {name: index * _IMAGES_APART_UM for index, name in enumerate(um_per_px)}
    shift = pl.col("source").replace_strict(shifts, return_dtype=pl.Float64)
    return nuclei.select(pl.col("x") * size + shift, pl.col("y") * size).to_numpy(order="c")


def nearest_distances(places: NDArray[Any], targets: NDArray[Any], among: NDArray[Any]) -> NDArray[Any]:
    """From each place to the nearest target, or NaN. `among` marks places that are targets themselves."""
    tree = KDTree(targets, balanced_tree=False, compact_nodes=False)
    two = tree.query(places, k=2, distance_upper_bound=_IMAGES_APART_UM / 2)[0]
    distances = np.where(among, two[:, 1], two[:, 0])
    return np.where(np.isfinite(distances), distances, np.nan)


def nearest_rows(places: NDArray[Any], targets: NDArray[Any]) -> NDArray[np.intp]:
    """The row of the target nearest to each place."""
    return np.asarray(KDTree(targets, balanced_tree=False, compact_nodes=False).query(places)[1])
