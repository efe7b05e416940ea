"""Counts, densities, sizes and distances of the nuclei as they stand after review."""

import math
from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.figures import Figure, Series
from analysis.core.result import Assessment, Measurement, QualityWarning, Table
from analysis.histology.features.neighbours import nearest_distances, places_um
from analysis.histology.labels import LABELS
from analysis.histology.parameters import HistologyParameters
from analysis.histology.report.clusters import add_clusters
from analysis.histology.report.facts import COLUMNS, Facts
from analysis.learn.clustering import sample_rows
from analysis.stats.intervals import Z_95, wilson

MAX_DISTANCE_QUERIES = 20_000
MAX_TABLE_ROWS = 1000
_SHAPE_COLUMNS = ("area", "length", "width", "eccentricity", "circularity", "hematoxylin")


def summarize(findings: pl.DataFrame, facts: Facts, parameters: HistologyParameters) -> Assessment:
    nuclei = _place_added(findings, facts)
    tissue = sum(source.tissue_mm2 for source in facts.sources.values())
    counts = Counter(dict(nuclei.group_by("label").len().iter_rows()))
    report = Assessment(summary=_counts(counts, tissue), warnings=list(facts.warnings), notes=_notes(facts))
    if nuclei.is_empty():
        message = "There are no nuclei. Check the pixel size, the stain and any regions."
        report.warnings.append(QualityWarning(code="no_nuclei", message=message))
    else:
        report.figures.append(_type_figure(counts))
    report.tables += _count_tables(nuclei, facts)
    _add_morphometry(report, nuclei)
    _add_distances(report, nuclei, facts)
    add_clusters(report, nuclei, facts.clusters)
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


def _type_figure(counts: Counter[str]) -> Figure:
    bars = Series(
        kind="bars",
        x=[label.title for label in LABELS],
        y=[counts[label.value] for label in LABELS],
        colour=[label.colour for label in LABELS],
    )
    return Figure(key="types", title="Nuclei by type", y_title="Nuclei", series=[bars], headline=True)


def _count_tables(nuclei: pl.DataFrame, facts: Facts) -> list[Table]:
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
    titles = ["All", *(label.title for label in LABELS)]
    caption = f"The first {MAX_TABLE_ROWS:,} rows; nuclei.csv has all." if len(areas) > MAX_TABLE_ROWS else ""
    return [
        Table(
            key="counts",
            title="Nuclei by region and type",
            caption=caption,
            header=["Image", "Region", *titles],
            rows=counts,
        ),
        Table(
            key="densities",
            title="Nuclei per mm² of tissue",
            caption=caption,
            header=["Image", "Region", "Tissue (mm²)", *titles],
            rows=densities,
        ),
    ]


def _histogram(
    key: str, title: str, x_title: str, values: NDArray[Any], labels: pl.Series, step: float
) -> Figure:
    edges = np.arange(0, 40.5) * step
    series = []
    for label in LABELS:
        own = values[(labels == label.value).to_numpy() & ~np.isnan(values)]
        if len(own):
            shares = 100 * np.histogram(np.minimum(own, edges[-1]), edges)[0] / len(own)
            x = (edges[:-1] + step / 2).tolist()
            series.append(
                Series(kind="line", name=label.title, x=x, y=shares.round(2).tolist(), colour=label.colour)
            )
    caption = "The last step also holds all larger values."
    return Figure(
        key=key, title=title, caption=caption, x_title=x_title, y_title="Share of the type (%)", series=series
    )


def _add_morphometry(report: Assessment, nuclei: pl.DataFrame) -> None:
    median = nuclei.select(pl.col("area").median()).item()
    note = "No nucleus has an outline." if median is None else ""
    report.summary["median_area"] = Measurement(
        title="Median nuclear area", value=median, unit="µm²", note=note
    )
    if median is None:
        return
    columns = [column for column in COLUMNS if column.name in _SHAPE_COLUMNS]
    quartiles = [
        pl.concat_list(pl.col(c.name).quantile(q, "linear") for q in (0.5, 0.25, 0.75)) for c in columns
    ]
    by_type = {
        label: rest for label, *rest in nuclei.drop_nulls("area").group_by("label").agg(quartiles).iter_rows()
    }
    rows: list[list[Any]] = [
        [label.title]
        + [
            "{1:.{0}f} ({2:.{0}f}–{3:.{0}f})".format(c.digits, *q)
            for c, q in zip(columns, by_type[label.value], strict=True)
        ]
        for label in LABELS
        if label.value in by_type
    ]
    header = ["Type", *(f"{c.title} ({c.unit})" if c.unit else c.title for c in columns)]
    caption = "Medians, with the quartiles. A nucleus that a reviewer added has no outline to measure."
    report.tables.append(
        Table(key="morphometry", title="Size and shape", caption=caption, header=header, rows=rows)
    )
    report.figures.append(
        _histogram("area", "Nuclear area", "Area (µm²)", nuclei["area"].to_numpy(), nuclei["label"], 3)
    )
    report.figures[-1].headline = True


def _add_distances(report: Assessment, nuclei: pl.DataFrame, facts: Facts) -> None:
    places = places_um(nuclei, {name: source.um_per_px for name, source in facts.sources.items()})
    is_type = [(nuclei["label"] == label.value).to_numpy() for label in LABELS]
    asked = sample_rows(len(nuclei), MAX_DISTANCE_QUERIES)
    to_type = np.column_stack([nearest_distances(places[asked], places[own], own[asked]) for own in is_type])
    to_any = np.fmin.reduce(to_type, axis=1)

    def median(values: NDArray[Any]) -> float | None:
        known = values[~np.isnan(values)]
        return round(float(np.median(known)), 1) if len(known) else None

    value = median(to_any)
    note = "No image has two nuclei." if value is None else ""
    report.summary["nearest_neighbour"] = Measurement(
        title="Median nearest neighbour", value=value, unit="µm", note=note
    )
    if value is None:
        return
    sampled = f" From {len(asked):,} nuclei drawn at random, to all." if len(asked) < len(nuclei) else ""
    report.tables.append(
        Table(
            key="neighbours",
            title="Distance to the nearest nucleus of each type (µm)",
            caption=f"Medians, centre to centre, within an image.{sampled}",
            header=["From", "Any", *(label.title for label in LABELS)],
            rows=[
                [label.title, median(to_any[own[asked]]), *map(median, to_type[own[asked]].T)]
                for label, own in zip(LABELS, is_type, strict=True)
                if own.any()
            ],
        )
    )
    labels = nuclei["label"].gather(asked)
    report.figures.append(_histogram("neighbours", "Nearest neighbour", "Distance (µm)", to_any, labels, 1))
