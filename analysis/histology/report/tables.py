"""The report's small tables, and its rows of thumbnails."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.result import Gallery, Table
from analysis.histology.features.cluster_facts import ClusterFacts
from analysis.histology.features.hot_spots import FIELD_MM2, FIELD_UM, spots_among
from analysis.histology.labels import LABELS, TYPE_LABELS, TYPES
from analysis.histology.report.columns import COLUMNS
from analysis.histology.report.facts import Facts, SourceFacts
from analysis.histology.report.measurements import MIN_COMPARTMENT_MM2, REPORTED_COMPARTMENTS
from analysis.histology.report.pooling import Pool

MAX_TABLE_ROWS = 1000
GALLERY_SIZE = 12
HOT_SPOTS = 5
_SHAPE_COLUMNS = ("area", "length", "width", "eccentricity", "circularity", "hematoxylin")
_TYPE_TITLES = [label.title for label in TYPE_LABELS]


def counts_and_densities(nuclei: pl.DataFrame, facts: Facts, untyped: Collection[str]) -> list[Table]:
    """What is withheld of an image is left empty."""
    counted = _counted(nuclei, "source", "region", "label")
    areas = _region_areas(facts)
    areas |= {key[:2]: 0.0 for key in counted if key[:2] not in areas}
    counts: list[list[Any]] = []
    densities: list[list[Any]] = []
    for (name, region), mm2 in list(areas.items())[:MAX_TABLE_ROWS]:
        source, place = facts.sources[name], _place(facts.sources[name], name, region)
        total = (
            None
            if source.withheld and not source.nuclei_given
            else sum(counted[name, region, one.value] for one in LABELS)
        )
        own = [total, *(None if name in untyped else counted[name, region, one] for one in TYPES)]
        counts.append([*place, *own])
        area = None if source.withheld else round(mm2, 4)
        densities.append([*place, area, *(round(n / mm2) if area and n is not None else None for n in own)])
    return [
        _long_table("counts", "Nuclei by region and type", ["All", *_TYPE_TITLES], counts),
        _long_table(
            "densities", "Nuclei per mm² of tissue", ["Tissue (mm²)", "All", *_TYPE_TITLES], densities
        ),
    ]


def _counted(nuclei: pl.DataFrame, *columns: str) -> Counter[tuple[Any, ...]]:
    return Counter({tuple(key): count for *key, count in nuclei.group_by(columns).len().iter_rows()})


def _region_areas(facts: Facts) -> dict[tuple[str, str | None], float]:
    areas: dict[tuple[str, str | None], float] = {}
    for name, source in facts.sources.items():
        areas |= {(name, region): mm2 for region, mm2 in source.region_mm2.items()}
        if not source.region_mm2:
            areas[name, None] = source.tissue_mm2
    return areas


def _place(source: SourceFacts, name: str, region: str | None) -> list[str]:
    return [name, region or ("Outside the regions" if source.region_mm2 else "Whole image")]


def _long_table(key: str, title: str, header: list[str], rows: list[list[Any]], caption: str = "") -> Table:
    """With rows that start with an image and a region."""
    if len(rows) >= MAX_TABLE_ROWS:
        caption = f"{caption} The first {MAX_TABLE_ROWS:,} rows; nuclei.csv has all.".strip()
    header = ["Image", "Region", *header]
    return Table(
        key=key, title=title, caption=caption, header=header, rows=rows[:MAX_TABLE_ROWS], headline=True
    )


def shares_by_image(pool: Pool) -> Table:
    return Table(
        key="images",
        title="Shares by image (%)",
        header=["Image", "Nuclei", *_TYPE_TITLES],
        rows=[
            [name, sum(counts), *(round(100 * n / sum(counts), 1) if any(counts) else None for n in counts)]
            for name, counts in zip(pool.sources, pool.counts().tolist(), strict=True)
        ][:MAX_TABLE_ROWS],
        headline=True,
    )


def classes(nuclei: pl.DataFrame, facts: Facts) -> Table:
    counted, totals = (
        _counted(nuclei.drop_nulls("class"), "source", "region", "class"),
        _counted(nuclei, "source", "region"),
    )
    areas = _region_areas(facts)
    rows: list[list[Any]] = []
    for (name, region, own), count in sorted(
        counted.items(), key=lambda item: [str(part) for part in item[0]]
    ):
        source, mm2 = facts.sources[name], areas.get((name, region))
        density = round(count / mm2) if mm2 and not source.withheld else None
        rows.append(
            [*_place(source, name, region), own, count, round(100 * count / totals[name, region], 1), density]
        )
    return _long_table(
        "classes", "Nuclei by your own classes", ["Class", "Nuclei", "Share (%)", "Per mm²"], rows
    )


def compartments(pool: Pool) -> Table:
    counted = _counted(pool.nuclei.filter(label="inflammatory"), "source", "region", "compartment")
    rows: list[list[Any]] = []
    for name, source in pool.sources.items():
        for region, areas in source.compartment_mm2.items():
            for title, parts in REPORTED_COMPARTMENTS.values():
                mm2, count = (
                    sum(areas[part] for part in parts),
                    sum(counted[name, region or None, p] for p in parts),
                )
                density = round(count / mm2) if mm2 >= MIN_COMPARTMENT_MM2 else None
                rows.append([*_place(source, name, region), title, round(mm2, 4), count, density])
    header = ["Compartment", "Tissue (mm²)", "Inflammatory", "Per mm²"]
    caption = "The margin is part of the stroma."
    return _long_table("compartments", "Inflammatory nuclei in nests and stroma", header, rows, caption)


def find_hot_spots(pool: Pool) -> pl.DataFrame:
    """The sample's fullest and each region's: the nucleus in the middle, and the count of `nuclei`."""
    inflammatory = pool.nuclei.filter(label="inflammatory").select("key", "source", "region", "x", "y")
    found = [inflammatory.clear().with_columns(nuclei=pl.lit(0, pl.Int64))]
    for (name, _), own in inflammatory.group_by("source", "region", maintain_order=True):
        spots = spots_among(own.select("x", "y").to_numpy() * pool.sources[name].um_per_px, HOT_SPOTS)
        found.append(own[[s.middle for s in spots]].with_columns(nuclei=pl.Series([s.nuclei for s in spots])))
    ranked = pl.concat(found).sort("nuclei", descending=True, maintain_order=True)
    is_first = pl.col("region").is_not_null() & pl.struct("source", "region").is_first_distinct()
    return ranked.filter((pl.int_range(pl.len()) < HOT_SPOTS) | is_first).head(MAX_TABLE_ROWS)


def hot_spots(spots: pl.DataFrame) -> Table:
    return Table(
        key="hot_spots",
        title="Inflammatory hot spots",
        caption=f"The fullest squares of {FIELD_UM} µm that do not overlap, and each region's fullest.",
        header=["Image", "Region", "x", "y", "Inflammatory", "Per mm²"],
        rows=[
            [name, region or "Whole image", round(x), round(y), count, round(count / FIELD_MM2)]
            for _, name, region, x, y, count in spots.iter_rows()
        ],
        keys=spots["key"].to_list(),
        headline=True,
    )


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
    distances = np.column_stack([np.fmin.reduce(to_type, axis=1), to_type[:, : len(TYPES)]])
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
    types = [(pl.col("label") == label.value).sum().alias(label.value) for label in TYPE_LABELS]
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
