"""What the report says of clusters, and of how they agree with labels that the user gave."""

from typing import Any

import numpy as np
import polars as pl

from analysis.core.figures import Figure, Guide, Series
from analysis.core.result import Assessment, Gallery, Measurement, QualityWarning, Table
from analysis.histology.labels import LABELS, cluster_colour, type_named
from analysis.histology.report.facts import ClusterFacts
from analysis.learn.clustering import adjusted_rand, match_clusters, sample_rows
from analysis.stats.intervals import wilson

GALLERY_SIZE = 12
MAX_PLOTTED = 1500
MIN_STABILITY = 0.7


def add_clusters(report: Assessment, nuclei: pl.DataFrame, facts: ClusterFacts) -> None:
    clustered = nuclei.select(
        "key", "label", "given", "cluster", "area", "off_centre", "pc1", "pc2", "in_gallery"
    )
    clustered = clustered.drop_nulls("cluster")
    if clustered.is_empty():
        return
    how = "From saved centres." if facts.reused else "Chosen by silhouette." if facts.silhouettes else ""
    report.summary["clusters"] = Measurement(title="Clusters", value=facts.k, digits=0, note=how)
    report.notes.append(
        f"Clusters are k-means groups of {facts.features} features, over all the sample's images. They are "
        "groups of like appearance, and not cell types."
    )
    _add_stability(report, facts)
    report.tables.append(_composition(clustered, facts))
    listed = clustered.filter("in_gallery")
    if len(listed):
        report.figures.append(_embedding(listed))
        typical = listed.sort("cluster", "off_centre").group_by("cluster", maintain_order=True)
        rows = {f"Cluster {n}": keys for n, keys in typical.agg(pl.col("key").head(GALLERY_SIZE)).iter_rows()}
        caption = "The listed nuclei nearest to each cluster's centre; each picture is 24 µm wide."
        report.galleries.append(Gallery(key="clusters", title="Typical nuclei", caption=caption, rows=rows))
    if listed["given"].count():
        drawn = (
            listed.drop_nulls("given")
            .sample(fraction=1, shuffle=True, seed=0)
            .sort("given", maintain_order=True)
        )
        rows = dict(
            drawn.group_by("given", maintain_order=True).agg(pl.col("key").head(GALLERY_SIZE)).iter_rows()
        )
        report.galleries.append(
            Gallery(key="given", title="Nuclei by given label", caption="Drawn at random.", rows=rows)
        )
    if facts.silhouettes:
        curve = Series(
            kind="line", x=[float(k) for k in facts.silhouettes], y=list(facts.silhouettes.values())
        )
        report.figures.append(
            Figure(
                key="choice_of_k",
                title="Choosing the number of clusters",
                caption="A higher silhouette means better separated clusters.",
                x_title="Clusters",
                y_title="Silhouette",
                series=[curve],
                guides=[Guide(axis="x", value=facts.k, label="chosen")],
            )
        )
    if clustered["given"].count():
        _add_agreement(report, clustered.drop_nulls("given"), facts)


def _add_stability(report: Assessment, facts: ClusterFacts) -> None:
    if not facts.stability:
        return
    mean = float(np.mean(facts.stability))
    report.summary["cluster_stability"] = Measurement(
        title="Cluster stability",
        value=mean,
        digits=2,
        note=f"Mean adjusted Rand index of {len(facts.stability)} refits on resampled nuclei, from "
        f"{min(facts.stability):.2f} to {max(facts.stability):.2f}; 1 is the same clusters.",
    )
    if mean < MIN_STABILITY:
        message = "The clusters change when nuclei are resampled. Try fewer clusters, or other features."
        report.warnings.append(QualityWarning(code="unstable_clusters", message=message))


def _composition(clustered: pl.DataFrame, facts: ClusterFacts) -> Table:
    types = [(pl.col("label") == label.value).sum().alias(label.value) for label in LABELS]
    groups = clustered.group_by("cluster").agg(pl.len(), pl.col("area").median(), *types).sort("cluster")
    stable = dict(enumerate((round(value, 2) for value in facts.cluster_stability), 1))
    return Table(
        key="clusters",
        title="Clusters",
        caption="Stability is the mean Jaccard index over refits; under 0.6, a cluster may not be real.",
        header=["Cluster", "Nuclei", "Stability", "Median area (µm²)", *(label.title for label in LABELS)],
        rows=[
            [f"Cluster {n}", count, stable.get(n), area and round(area, 1), *by_type]
            for n, count, area, *by_type in groups.iter_rows()
        ],
    )


def _embedding(listed: pl.DataFrame) -> Figure:
    shown = listed[sample_rows(len(listed), MAX_PLOTTED)].sort("cluster", maintain_order=True)
    shown = shown.with_columns(pl.col("pc1", "pc2").cast(pl.Float64).round(3))
    series = [
        Series(kind="points", name=f"Cluster {n}", x=x, y=y, keys=keys, colour=cluster_colour(n))
        for n, x, y, keys in shown.group_by("cluster", maintain_order=True)
        .agg("pc1", "pc2", "key")
        .iter_rows()
    ]
    return Figure(
        key="embedding",
        title="Nuclei in feature space",
        caption=f"The first two principal components of the clustered features, for {len(shown):,} nuclei.",
        x_title="Component 1",
        y_title="Component 2",
        series=series,
        equal_axes=True,
        headline=True,
    )


def _share(title: str, right: int, total: int, note: str) -> Measurement:
    low, high = wilson(right, total)
    return Measurement(
        title=title, value=100 * right / total, unit="%", interval=(100 * low, 100 * high), note=note
    )


def _add_agreement(report: Assessment, labelled: pl.DataFrame, facts: ClusterFacts) -> None:
    names = labelled["given"].unique().sort().to_list()
    table = np.zeros((facts.k, len(names)), int)
    for cluster, name, count in labelled.group_by("cluster", "given").len().iter_rows():
        table[cluster - 1, names.index(name)] = count
    match, accuracy = match_clusters(table)
    total = len(labelled)
    chance = f"Under the best one-to-one match. The largest class holds {table.sum(0).max() / total:.0%}."
    report.summary["cluster_accuracy"] = _share(
        "Clusters matching labels", round(accuracy * total), total, chance
    )
    report.summary["cluster_ari"] = Measurement(
        title="Adjusted Rand index with labels", value=adjusted_rand(table), digits=2, note="Chance is 0."
    )
    meant = labelled["given"].replace_strict(
        {name: type_named(name) for name in names}, return_dtype=pl.String
    )
    if meant.count():
        right = int((meant == labelled["label"]).sum())
        report.summary["type_accuracy"] = _share("Types matching labels", right, meant.count(), "")
    rows: list[list[Any]] = [
        [f"Cluster {n + 1}", names[match[n]] if n in match else None]
        + [f"{count:,} ({count / max(sum(counts), 1):.0%})" for count in counts]
        for n, counts in enumerate(table.tolist())
    ]
    report.tables.append(
        Table(
            key="cluster_by_class",
            title="Clusters by given label",
            caption="Counts, and their share of the cluster.",
            header=["Cluster", "Matched to", *names],
            rows=rows,
        )
    )
    if facts.balanced:
        report.notes.append(
            "Classes were balanced with the given labels before clustering. That leaks the labels into the "
            "clusters, so their agreement is higher than it would be on unlabelled nuclei."
        )
    if not facts.comparison:
        report.notes.append(
            'To score the texture settings and other features, run again with "Compare features".'
        )
        return
    report.tables.append(
        Table(
            key="comparison",
            title="Features and settings compared",
            caption="Clustered anew, before corrections. The best row flatters, as these labels chose it.",
            header=["Features", "k", "Accuracy (%)", "Adjusted Rand index"],
            rows=[
                [t.features, t.k, round(100 * t.accuracy, 1), round(t.adjusted_rand, 3)]
                for t in facts.comparison
            ],
        )
    )
