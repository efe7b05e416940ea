"""What another model's weights make of an earlier result's findings, so that it can search among them."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree

from analysis.core.contract import Analysis
from analysis.core.findings import Place
from analysis.core.inputs import gather_inputs
from analysis.core.progress import Progress
from analysis.run.pipeline import context_for

_PLACE = {"source": pl.String, "x": pl.Float64, "y": pl.Float64, "frame": pl.Float64}


def describe_again(
    analysis: Analysis,
    root: Path,
    values: Mapping[str, Any],
    model: Path,
    threads: int,
    places: Sequence[Place],
    out: Path,
    progress: Progress,
) -> list[float] | None:
    """Save a row of features for each place, NaN where it finds nothing. Gives the sample's embedding."""
    with (
        tempfile.TemporaryDirectory() as unused,
        context_for(Path(unused), model, threads, progress) as context,
    ):
        inputs = gather_inputs([root], context.scratch, root)
        found = analysis.pipeline.extract(inputs, analysis.parameters.parse(values), context)
    rows = counterparts(pl.DataFrame([dict(place) for place in places], _PLACE), found.findings[found.listed])
    features = np.full((len(places), found.features.shape[1]), np.nan, np.float32)
    features[rows >= 0] = found.features[rows[rows >= 0]]
    np.save(out, features)
    return found.embedding


def counterparts(earlier: pl.DataFrame, later: pl.DataFrame) -> NDArray[np.intp]:
    """For each earlier finding, the later one that is its nearest and has it as its own nearest; or -1."""
    axes = [axis for axis in ("x", "y", "frame") if axis in later.columns]
    before, after = (table.select(axes).fill_null(0).to_numpy() for table in (earlier, later))
    rows = np.full(len(earlier), -1, np.intp)
    for source in set(earlier["source"]) & set(later["source"]):
        old, new = (np.flatnonzero((table["source"] == source).to_numpy()) for table in (earlier, later))
        forth, back = KDTree(after[new]).query(before[old])[1], KDTree(before[old]).query(after[new])[1]
        mutual = back[forth] == np.arange(len(old))
        rows[old[mutual]] = new[forth[mutual]]
    return rows
