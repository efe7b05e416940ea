"""The report's small tables, and its rows of thumbnails."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.result import Gallery, Table
from analysis.histology.labels import LABELS
from analysis.histology.report.columns import COLUMNS
from analysis.histology.report.facts import ClusterFacts, Facts

MAX_TABLE_ROWS = 1000
GALLERY_SIZE = 12
_SHAPE_COLUMNS = ("area", "length", "width", "eccentricity", "circularity", "hematoxylin")
_TYPE_TITLES = [label.title for label in LABELS]


def counts_and_densities(nuclei: pl.DataFrame, facts: Facts) -> list[Table]:
    counted = {
        tuple(key): count for *key, count in nuclei.group_by("source", "region", "label").len().iter_rows()
    }
    areas: dict[tuple[str, str | None], float] = {}
    for name, source in facts.sources.items():
        areas |= {(name, region): mm2 for region, mm2 in source.region_mm2.items()}
        if not source.region_mm2:
            areas[name, None] = source.tissue_mm2
    areas |= {key[:2]: 0.0 for key in counted if key[:2] not in areas}
    counts: list[list[Any]] = []
    densities: list[list[Any]] = []
    for (name, region), mm2 in list(areas.items())[:MAX_TABLE_ROWS]:
        place = [name, region or ("Outside the regions" if facts.sources[name].region_mm2 else "Whole image")]
        by_type = [counted.get((name, region, label.value), 0) for label in LABELS]
        counts.append([*place, sum(by_type), *by_type])
        densities.append([*place, round(mm2, 4), *(round(n / mm2) if mm2 else None for n in counts[-1][2:])])
    caption = f"The first {MAX_TABLE_ROWS:,} rows; nuclei.csv has all." if len(areas) > MAX_TABLE_ROWS else ""
    return [
        Table(
            key="counts",
            title="Nuclei by region and type",
            caption=caption,
            header=["Image", "Region", "All", *_TYPE_TITLES],
            rows=counts,
        ),
        Table(
            key="densities",
            title="Nuclei per mm² of tissue",
            caption=caption,
            header=["Image", "Region", "Tissue (mm²)", "All", *_TYPE_TITLES],
            rows=densities,
        ),
    ]


def morphometry(nuclei: pl.DataFrame) -> Table:
    columns = [column for column in COLUMNS if column.name in _SHAPE_COLUMNS]
    quartiles = [
        pl.concat_list(pl.col(c.name).quantile(q, "linear") for q in (0.5, 0.25, 0.75)) for c in columns
    ]
    by_type = {
        label: rest for label, *rest in nuclei.drop_nulls("area").group_by("label").agg(quartiles).iter_rows()
    }

    def cells(label: str) -> list[str]:
        return [
            f"{median:.{c.digits}f} ({low:.{c.digits}f}–{high:.{c.digits}f})"
            for c, (median, low, high) in zip(columns, by_type[label], strict=True)
        ]

    return Table(
        key="morphometry",
        title="Size and shape",
        caption="Medians, with the quartiles. A nucleus that a reviewer added has no outline to measure.",
        header=["Type", *(f"{c.title} ({c.unit})" if c.unit else c.title for c in columns)],
        rows=[[label.title, *cells(label.value)] for label in LABELS if label.value in by_type],
    )


def median_distance(distances_um: NDArray[Any]) -> float | None:
    known = distances_um[~np.isnan(distances_um)]
    return round(float(np.median(known)), 1) if len(known) else None


def neighbours(to_type: NDArray[Any], labels: pl.Series, total: int) -> Table:
    """`to_type` (nuclei, LABELS) is in µm, from those of the `total` nuclei that `labels` is of."""
    distances = np.column_stack([np.fmin.reduce(to_type, axis=1), to_type])
    sampled = f" From {len(labels):,} nuclei drawn at random, to all." if len(labels) < total else ""
    return Table(
        key="neighbours",
        title="Distance to the nearest nucleus of each type (µm)",
        caption=f"Medians, centre to centre, within an image.{sampled}",
        header=["From", "Any", *_TYPE_TITLES],
        rows=[
            [label.title, *map(median_distance, distances[own].T)]
            for label in LABELS
            if (own := (labels == label.value).to_numpy()).any()
        ],
    )


def cluster_composition(clustered: pl.DataFrame, facts: ClusterFacts) -> Table:
    types = [(pl.col("label") == label.value).sum().alias(label.value) for label in LABELS]
    groups = clustered.group_by("cluster").agg(pl.len(), pl.col("area").median(), *types).sort("cluster")
    stable = dict(enumerate((round(value, 2) for value in facts.cluster_stability), 1))
    return Table(
        key="clusters",
        title="Clusters",
        caption="Stability is the mean Jaccard index over refits; under 0.6, a cluster may not be real.",
        header=["Cluster", "Nuclei", "Stability", "Median area (µm²)", *_TYPE_TITLES],
        rows=[
            [f"Cluster {n}", count, stable.get(n), area and round(area, 1), *by_type]
            for n, count, area, *by_type in groups.iter_rows()
        ],
    )


def cluster_by_class(table: NDArray[Any], names: Sequence[str], match: Mapping[int, int]) -> Table:
    """`table` counts the nuclei of each cluster (rows) and given label (columns)."""
    return Table(
        key="cluster_by_class",
        title="Clusters by given label",
        caption="Counts, and their share of the cluster.",
        header=["Cluster", "Matched to", *names],
        rows=[
            [
                f"Cluster {n + 1}",
                names[match[n]] if n in match else None,
                *(f"{count:,} ({count / max(sum(counts), 1):.0%})" for count in counts),
            ]
            for n, counts in enumerate(table.tolist())
        ],
    )


def comparison(facts: ClusterFacts) -> Table:
    return Table(
        key="comparison",
        title="Features and settings compared",
        caption="Clustered anew, before corrections. The best row flatters, as these labels chose it.",
        header=["Features", "k", "Accuracy (%)", "Adjusted Rand index"],
        rows=[
            [t.features, t.k, round(100 * t.accuracy, 1), round(t.adjusted_rand, 3)] for t in facts.comparison
        ],
    )


def galleries(listed: pl.DataFrame) -> list[Gallery]:
    def first_keys(nuclei: pl.DataFrame, column: str) -> dict[Any, list[str]]:
        groups = nuclei.group_by(column, maintain_order=True)
        return dict(groups.agg(pl.col("key").head(GALLERY_SIZE)).iter_rows())

    typical = first_keys(listed.sort("cluster", "off_centre"), "cluster")
    caption = "The listed nuclei nearest to each cluster's centre; each picture is 24 µm wide."
    rows = {f"Cluster {n}": keys for n, keys in typical.items()}
    found = [Gallery(key="clusters", title="Typical nuclei", caption=caption, rows=rows)]
    if listed["given"].count():
        shuffled = listed.drop_nulls("given").sample(fraction=1, shuffle=True, seed=0)
        rows = first_keys(shuffled.sort("given", maintain_order=True), "given")
        found.append(
            Gallery(key="given", title="Nuclei by given label", caption="Drawn at random.", rows=rows)
        )
    return found
