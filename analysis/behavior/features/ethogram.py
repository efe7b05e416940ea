"""The bouts of all arenas as findings: clustered, labelled by the model, and chosen for browsing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from analysis.behavior.features.bouts import SHAPE_FEATURES, Bouts
from analysis.behavior.features.repertoire import Repertoire
from analysis.behavior.tracking.trial import Trial
from analysis.core.arrays import Floats, Integers
from analysis.core.contract import MAX_LISTED_FINDINGS, Relabel
from analysis.learn.clustering import sample_rows

_EXAMPLES = 10
_PLAINLY = 4  # times slower or faster than the limit of rest: no lab would draw the line beyond


@dataclass(frozen=True)
class Ethogram:
    findings: pl.DataFrame
    listed: Integers
    features: Floats  # of the listed rows
    examples: dict[int, list[str]]  # the listed bouts that are most typical of each cluster
    rest_limits: dict[str, float]  # see `Bouts`


def ethogram_of(
    trial: Trial, bouts: Sequence[Bouts], repertoire: Repertoire, clusters: int | None, relabel: Relabel
) -> Ethogram:
    """`bouts` follows the trial's recordings. A number of `clusters` fits them afresh."""
    tables = [own.table for own in bouts]
    if trial.has_several_arenas:
        names = [recording.arena.name for recording in trial.recordings]
        tables = [table.with_columns(arena=pl.lit(name)) for table, name in zip(tables, names, strict=True)]
    table, unscaled = pl.concat(tables), np.concatenate([own.features for own in bouts])
    if clusters and table.height:
        repertoire = repertoire.refitted(unscaled, clusters)
    features, assigned = repertoire.scaled(unscaled), repertoire.clusters(unscaled)
    if table.height:
        table = _relabelled(table, features, np.concatenate([own.relative_speeds for own in bouts]), relabel)
    listed, examples = sample_rows(table.height, MAX_LISTED_FINDINGS), {}
    for cluster in np.unique(assigned[listed]).tolist():
        own = listed[assigned[listed] == cluster]
        apart = np.linalg.norm(features[own, :SHAPE_FEATURES] - repertoire.centres[cluster - 1], axis=1)
        examples[cluster] = table["key"].gather(own[np.argsort(apart)[:_EXAMPLES]]).to_list()
    limits = {animal: limit for own in bouts for animal, limit in own.rest_limits.items()}
    return Ethogram(
        table.with_columns(cluster=pl.Series(assigned)), listed, features[listed], examples, limits
    )


def _relabelled(table: pl.DataFrame, features: Floats, speeds: Floats, relabel: Relabel) -> pl.DataFrame:
    """Whatever the model has learned, an animal that stands still rests, and one that runs does not."""
    ruled, margins = table["label"].to_numpy().astype(str), table["confidence"].to_numpy()
    labels, confidences = relabel(features, ruled, margins)
    contradicted = np.where(labels == "rest", speeds > _PLAINLY, speeds < 1 / _PLAINLY)
    return table.with_columns(
        label=pl.Series(np.where(contradicted, ruled, labels)),
        confidence=pl.Series(np.where(contradicted, margins, confidences), dtype=pl.Float64),
    )
