"""Clustering a sample's nuclei together, or by the centres that an earlier result saved."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from analysis.core.cards import feature_space
from analysis.core.contract import Context
from analysis.histology.features.cluster_facts import ClusterFacts, Trial
from analysis.histology.features.texture import FeatureSet, Texture
from analysis.histology.features.texture_names import TEXTURE_NAMES
from analysis.histology.inputs.centres import CENTRES_FILE, SavedCentres
from analysis.histology.labels import cluster_colour
from analysis.histology.parameters import HistologyParameters
from analysis.learn import clustering
from analysis.learn.clustering import Clustering
from analysis.learn.projection import principal_axes

# The last five all measure how even a patch is, and at full weight they outvote what tells cells apart.
# Chosen on the CoNSeP tiles that the benchmark does not score.
TEXTURE_WEIGHTS = (1, 1, 0.2, 0.2, 0.2, 0.2, 0.2)
METHOD_KS = (3, 5)
METHOD_TEXTURES = [
    Texture(size, bins, distance) for size, distance, bins in product((30, 40), (1, 2), (4, 10))
]


def feature_sets(parameters: HistologyParameters) -> list[FeatureSet]:
    """The set to cluster on, then any to compare it with."""
    texture = Texture(parameters.patch_size, parameters.bins, parameters.distance)
    chosen: FeatureSet = texture if parameters.features == "texture" else parameters.features
    others: list[FeatureSet] = [*METHOD_TEXTURES, "stain", "learned"] if parameters.compare else []
    return list(dict.fromkeys([chosen, *others]))


def fit(
    features: NDArray[Any],
    kind: FeatureSet,
    k: int | None,
    weights: NDArray[Any] | None = None,
    seed: int = 0,
) -> tuple[Clustering, dict[int, float]]:
    # The embedding's channels share a unit, and their spread is itself what the network learned.
    return clustering.fit_clusters(
        features,
        k,
        weights=weights,
        standardize=kind != "learned",
        feature_weights=TEXTURE_WEIGHTS if isinstance(kind, Texture) else 1,
        seed=seed,
    )


def cluster_sample(
    features: Mapping[FeatureSet, NDArray[Any]],
    given: pl.Series,
    parameters: HistologyParameters,
    saved: SavedCentres | None,
    context: Context,
) -> tuple[pl.DataFrame, ClusterFacts]:
    """The columns that clustering adds to the findings. Also writes CENTRES_FILE."""
    if given.is_empty():
        schema = {"cluster": pl.Int16, **dict.fromkeys(("off_centre", "pc1", "pc2"), pl.Float32)}
        return pl.DataFrame(schema=schema), ClusterFacts(features=parameters.features, k=0)
    with threadpool_limits(1):
        fitted, columns, facts = _cluster_nuclei(features, given, parameters, saved)
    _save_centres(context.out / CENTRES_FILE, fitted, parameters, feature_space(context.model))
    if parameters.features == "texture":
        names = list(TEXTURE_NAMES)
        columns = columns.hstack(pl.DataFrame(features[feature_sets(parameters)[0]], names, orient="row"))
    return columns, facts


def _cluster_nuclei(
    features: Mapping[FeatureSet, NDArray[Any]],
    given: pl.Series,
    parameters: HistologyParameters,
    saved: SavedCentres | None,
) -> tuple[Clustering, pl.DataFrame, ClusterFacts]:
    """Also gives each nucleus's cluster, distance from its centre and place in the plot."""
    kind, *_ = feature_sets(parameters)
    own, labelled = features[kind], given.is_not_null().to_numpy()
    names = given.drop_nulls().unique().sort().to_list()
    classes = given.drop_nulls().cast(pl.Enum(names)).to_physical().to_numpy()
    weights = None
    if parameters.balance and names:
        weights = np.ones(len(own))
        sizes = np.bincount(classes)
        weights[labelled] = sizes.max() / sizes[classes]

    facts = ClusterFacts(
        features=_title(kind), k=0, reused=bool(saved), balanced=weights is not None and not saved
    )
    if saved:
        fitted = saved.as_clustering(own.shape[1])
    else:
        fitted, facts.silhouettes = fit(own, kind, parameters.clusters, weights)
        if len(fitted.centres) > 1:
            facts.stability, facts.cluster_stability = clustering.stability(fitted, own, weights)
    facts.k = len(fitted.centres)
    assigned, distances = fitted.assign(own)
    if names:
        facts.class_colours = _class_colours(assigned[labelled], classes, names, facts.k)
    if names and parameters.compare:
        ks = sorted({*METHOD_KS, facts.k})
        for (name, values), k in product(features.items(), ks):
            trial = fit(values, name, k, weights)[0].assign(values[labelled])[0]
            table = clustering.contingency(trial, classes, (k, len(names)))
            accuracy, rand = clustering.match_clusters(table)[1], clustering.adjusted_rand_index(table)
            facts.comparison.append(Trial(features=_title(name), k=k, accuracy=accuracy, adjusted_rand=rand))
    across, up = _principal_components(fitted, own).T
    columns = {"cluster": (assigned + 1).astype(np.int16), "off_centre": distances, "pc1": across, "pc2": up}
    return fitted, pl.DataFrame(columns), facts


def _save_centres(path: Path, fitted: Clustering, parameters: HistologyParameters, space: str) -> None:
    saved = SavedCentres(
        **parameters.model_dump(include={"features", "patch_size", "bins", "distance"}),
        feature_space=space,
        mean=fitted.mean.tolist(),
        scale=fitted.scale.tolist(),
        centres=fitted.centres.tolist(),
    )
    path.write_text(saved.model_dump_json(), encoding="utf-8")


def _title(kind: FeatureSet) -> str:
    if isinstance(kind, Texture):
        return f"texture (patch {kind.patch_size} px, {kind.bins} bins, distance {kind.distance})"
    return kind


def _class_colours(
    assigned: NDArray[Any], classes: NDArray[Any], names: Sequence[str], k: int
) -> dict[str, str]:
    """Each class takes the colour of its matched cluster, so that the two pictures can be compared."""
    match, _ = clustering.match_clusters(clustering.contingency(classes, assigned, (len(names), k)))
    spare = iter(range(k, k + len(names)))
    return {
        name: cluster_colour(1 + (match[i] if i in match else next(spare))) for i, name in enumerate(names)
    }


def _principal_components(fitted: Clustering, features: NDArray[Any]) -> NDArray[np.float32]:
    sample = fitted.scaled(features[clustering.sample_rows(len(features), clustering.MAX_FITTED_ROWS)])
    axes = principal_axes(sample) / fitted.scale[:, None]
    return np.asarray(features @ axes.astype(np.float32) - fitted.mean @ axes, np.float32)
