"""The report's charts."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.figures import Figure, Guide, Series
from analysis.histology.features.cluster_facts import ClusterFacts
from analysis.histology.labels import LABELS, TYPE_LABELS, cluster_colour
from analysis.learn.clustering import sample_rows

MAX_PLOTTED = 1500
HISTOGRAM_STEPS = 40
AREA_STEP_UM2, DISTANCE_STEP_UM = 3, 1


def types(counts: list[float]) -> Figure:
    bars = Series(
        kind="bars",
        x=[label.title for label in TYPE_LABELS],
        y=[*counts],
        colour=[label.colour for label in TYPE_LABELS],
    )
    return Figure(key="types", title="Nuclei by type", y_title="Nuclei", series=[bars], headline=True)


def areas(nuclei: pl.DataFrame) -> Figure:
    values = nuclei["area"].to_numpy()
    figure = _histogram("area", "Nuclear area", "Area (µm²)", values, nuclei["label"], AREA_STEP_UM2)
    figure.headline = True
    return figure


def neighbours(distances_um: NDArray[Any], labels: pl.Series) -> Figure:
    return _histogram(
        "neighbours", "Nearest neighbour", "Distance (µm)", distances_um, labels, DISTANCE_STEP_UM
    )


def _histogram(
    key: str, title: str, x_title: str, values: NDArray[Any], labels: pl.Series, step: float
) -> Figure:
    edges = np.arange(HISTOGRAM_STEPS + 1) * step
    series = []
    for label in LABELS:
        own = values[(labels == label.value).to_numpy() & ~np.isnan(values)]
        if len(own):
            percent = 100 * np.histogram(np.minimum(own, edges[-1]), edges)[0] / len(own)
            x, y = (edges[:-1] + step / 2).tolist(), percent.round(2).tolist()
            series.append(Series(kind="line", name=label.title, x=x, y=y, colour=label.colour))
    caption = "The last step also holds all larger values."
    return Figure(
        key=key, title=title, caption=caption, x_title=x_title, y_title="Share of the type (%)", series=series
    )


def embedding(listed: pl.DataFrame) -> Figure:
    shown = listed[sample_rows(len(listed), MAX_PLOTTED)].sort("cluster", maintain_order=True)
    shown = shown.with_columns(pl.col("pc1", "pc2").cast(pl.Float64).round(3))
    by_cluster = shown.group_by("cluster", maintain_order=True).agg("pc1", "pc2", "key")
    return Figure(
        key="embedding",
        title="Nuclei in feature space",
        caption=f"The first two principal components of the clustered features, for {len(shown):,} nuclei.",
        x_title="Component 1",
        y_title="Component 2",
        series=[
            Series(kind="points", name=f"Cluster {n}", x=x, y=y, keys=keys, colour=cluster_colour(n))
            for n, x, y, keys in by_cluster.iter_rows()
        ],
        equal_axes=True,
        headline=True,
    )


def choice_of_k(facts: ClusterFacts) -> Figure:
    curve = Series(kind="line", x=[float(k) for k in facts.silhouettes], y=list(facts.silhouettes.values()))
    return Figure(
        key="choice_of_k",
        title="Choosing the number of clusters",
        caption="A higher silhouette means better separated clusters.",
        x_title="Clusters",
        y_title="Silhouette",
        series=[curve],
        guides=[Guide(axis="x", value=facts.k, label="chosen")],
    )
