"""Counts, densities, sizes and distances of the nuclei as they stand after review."""

import math
from collections import Counter

import numpy as np
import polars as pl

from analysis.core.result import Assessment, Measurement, QualityWarning
from analysis.histology.features.neighbours import nearest_distances, places_um
from analysis.histology.labels import LABELS, type_named
from analysis.histology.parameters import HistologyParameters
from analysis.histology.report import charts, tables
from analysis.histology.report.facts import ClusterFacts, Facts
from analysis.learn.clustering import contingency, match_clusters, sample_rows
from analysis.stats.intervals import Z_95, wilson

MAX_DISTANCE_QUERIES = 20_000
MIN_STABILITY = 0.7


def summarize(findings: pl.DataFrame, facts: Facts, parameters: HistologyParameters) -> Assessment:
    nuclei = _place_added(findings, facts)
    tissue = sum(source.tissue_mm2 for source in facts.sources.values())
    counts = Counter(dict(nuclei.group_by("label").len().iter_rows()))
    report = Assessment(summary=_counts(counts, tissue), warnings=list(facts.warnings), notes=_notes(facts))
    if nuclei.is_empty():
        message = "There are no nuclei. Check the pixel size, the stain and any regions."
        report.warnings.append(QualityWarning(code="no_nuclei", message=message))
    else:
        report.figures.append(charts.types(counts))
    report.tables += tables.counts_and_densities(nuclei, facts)
    _add_morphometry(report, nuclei)
    _add_distances(report, nuclei, facts)
    _add_clusters(report, nuclei, facts.clusters)
    return report


def _notes(facts: Facts) -> list[str]:
    notes = [
        f"The model was checked on {facts.checked_on}. Elsewhere its accuracy is unknown.",
        '"Epithelial" says nothing of malignancy: healthy and tumour epithelium are one type. '
        '"Spindle" covers fibroblasts, muscle and endothelium. The inflammatory share is not a TIL score.',
        "Densities are per mm² of stained tissue, without glass, open spaces such as fat, or ink. Intervals "
        "cover the chance in counting, and not the model's errors.",
    ]
    if any(source.nuclei_given for source in facts.sources.values()):
        notes.append("Where nuclei were given, only those count, so densities hold only if all were marked.")
    return notes


def _place_added(findings: pl.DataFrame, facts: Facts) -> pl.DataFrame:
    """Give a reviewer's nuclei the region that they lie in."""
    added = np.flatnonzero(findings["nucleus"].is_null().to_numpy())
    if not len(added) or not any(source.region_rings for source in facts.sources.values()):
        return findings
    regions = [
        next(
            (name for name, rings in facts.sources[source].region_rings.items() if _inside(x, y, rings)), None
        )
        for source, x, y in findings[added].select("source", "x", "y").iter_rows()
    ]
    return findings.with_columns(
        findings["region"].clone().scatter(added, pl.Series(regions, dtype=pl.String))
    )


def _inside(x: float, y: float, rings: list[list[list[float]]]) -> bool:
    import shapely

    return sum(bool(shapely.contains_xy(shapely.Polygon(ring), x, y)) for ring in rings) % 2 == 1


def _density(title: str, count: int, tissue: float, headline: bool = False) -> Measurement:
    if not tissue:
        return Measurement(
            title=title, value=None, unit="/mm²", note="No tissue was found.", headline=headline
        )
    # The score interval of a Poisson count.
    middle, spread = count + Z_95**2 / 2, Z_95 * math.sqrt(count + Z_95**2 / 4)
    interval = max(middle - spread, 0) / tissue, (middle + spread) / tissue
    return Measurement(
        title=title, value=count / tissue, unit="/mm²", interval=interval, digits=0, headline=headline
    )


def _counts(counts: Counter[str], tissue: float) -> dict[str, Measurement]:
    total = counts.total()
    summary = {
        "nuclei": Measurement(title="Nuclei", value=total, digits=0, headline=True),
        "density": _density("Density", total, tissue, headline=True),
        "tissue_area": Measurement(title="Tissue", value=tissue, unit="mm²", digits=3),
    }
    for label in LABELS:
        count = counts[label.value]
        low, high = wilson(count, total)
        summary[f"{label.value}_share"] = Measurement(
            title=label.title,
            value=100 * count / total if total else None,
            unit="%",
            interval=(100 * low, 100 * high) if total else None,
            note="" if total else "There are no nuclei.",
            headline=label.value in ("epithelial", "inflammatory"),
        )
    for label in LABELS:
        summary[f"{label.value}_density"] = _density(f"{label.title} density", counts[label.value], tissue)
    return summary


def _add_morphometry(report: Assessment, nuclei: pl.DataFrame) -> None:
    median = nuclei.select(pl.col("area").median()).item()
    note = "No nucleus has an outline." if median is None else ""
    report.summary["median_area"] = Measurement(
        title="Median nuclear area", value=median, unit="µm²", note=note
    )
    if median is not None:
        report.tables.append(tables.morphometry(nuclei))
        report.figures.append(charts.areas(nuclei))


def _add_distances(report: Assessment, nuclei: pl.DataFrame, facts: Facts) -> None:
    places = places_um(nuclei, {name: source.um_per_px for name, source in facts.sources.items()})
    is_type = [(nuclei["label"] == label.value).to_numpy() for label in LABELS]
    asked = sample_rows(len(nuclei), MAX_DISTANCE_QUERIES)
    to_type = np.column_stack([nearest_distances(places[asked], places[own], own[asked]) for own in is_type])
    to_any = np.fmin.reduce(to_type, axis=1)
    value = tables.median_distance(to_any)
    note = "No image has two nuclei." if value is None else ""
    report.summary["nearest_neighbour"] = Measurement(
        title="Median nearest neighbour", value=value, unit="µm", note=note
    )
    if value is not None:
        labels = nuclei["label"].gather(asked)
        report.tables.append(tables.neighbours(to_type, labels, len(nuclei)))
        report.figures.append(charts.neighbours(to_any, labels))


def _add_clusters(report: Assessment, nuclei: pl.DataFrame, facts: ClusterFacts) -> None:
    needed = "key", "label", "given", "cluster", "area", "off_centre", "pc1", "pc2", "in_gallery"
    clustered = nuclei.select(needed).drop_nulls("cluster")
    if clustered.is_empty():
        return
    how = "From saved centres." if facts.reused else "Chosen by silhouette." if facts.silhouettes else ""
    report.summary["clusters"] = Measurement(title="Clusters", value=facts.k, digits=0, note=how)
    report.notes.append(
        f"Clusters are k-means groups of {facts.features} features, over all the sample's images. They are "
        "groups of like appearance, and not cell types."
    )
    if facts.stability:
        _add_stability(report, facts.stability)
    report.tables.append(tables.cluster_composition(clustered, facts))
    if len(listed := clustered.filter("in_gallery")):
        report.figures.append(charts.embedding(listed))
        report.galleries += tables.galleries(listed)
    if facts.silhouettes:
        report.figures.append(charts.choice_of_k(facts))
    if clustered["given"].count():
        _add_agreement(report, clustered.drop_nulls("given"), facts)


def _add_stability(report: Assessment, rand_indices: list[float]) -> None:
    mean = float(np.mean(rand_indices))
    report.summary["cluster_stability"] = Measurement(
        title="Cluster stability",
        value=mean,
        digits=2,
        note=f"Mean adjusted Rand index of {len(rand_indices)} refits on resampled nuclei, from "
        f"{min(rand_indices):.2f} to {max(rand_indices):.2f}; 1 is the same clusters.",
    )
    if mean < MIN_STABILITY:
        message = "The clusters change when nuclei are resampled. Try fewer clusters, or other features."
        report.warnings.append(QualityWarning(code="unstable_clusters", message=message))


def _agreement(title: str, right: int, total: int, note: str = "") -> Measurement:
    low, high = wilson(right, total)
    return Measurement(
        title=title, value=100 * right / total, unit="%", interval=(100 * low, 100 * high), note=note
    )


def _add_agreement(report: Assessment, labelled: pl.DataFrame, facts: ClusterFacts) -> None:
    from sklearn.metrics import adjusted_rand_score

    names, total = labelled["given"].unique().sort().to_list(), len(labelled)
    classes = labelled["given"].cast(pl.Enum(names)).to_physical().to_numpy()
    clusters = labelled["cluster"].to_numpy() - 1
    table = contingency(clusters, classes, (facts.k, len(names)))
    match, accuracy = match_clusters(table)
    chance = f"Under the best one-to-one match. The largest class holds {table.sum(0).max() / total:.0%}."
    report.summary["cluster_accuracy"] = _agreement(
        "Clusters matching labels", round(accuracy * total), total, chance
    )
    report.summary["cluster_ari"] = Measurement(
        title="Adjusted Rand index with labels",
        value=float(adjusted_rand_score(classes, clusters)),
        digits=2,
        note="Chance is 0.",
    )
    meant = labelled["given"].replace_strict(
        {name: type_named(name) for name in names}, return_dtype=pl.String
    )
    if meant.count():
        right = int((meant == labelled["label"]).sum())
        report.summary["type_accuracy"] = _agreement("Types matching labels", right, meant.count())
    report.tables.append(tables.cluster_by_class(table, names, match))
    if facts.balanced:
        report.notes.append(
            "Classes were balanced with the given labels before clustering. That leaks the labels into the "
            "clusters, so their agreement is higher than it would be on unlabelled nuclei."
        )
    if facts.comparison:
        report.tables.append(tables.comparison(facts))
    else:
        report.notes.append(
            'To score the texture settings and other features, run again with "Compare features".'
        )
