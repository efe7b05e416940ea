"""Counts, shares and densities, with their intervals."""

import math
import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from analysis.core.result import Measurement
from analysis.histology.features.hot_spots import FIELD_MM2, FIELD_UM
from analysis.histology.labels import TYPE_LABELS, TYPES
from analysis.histology.report.pooling import Pool
from analysis.stats.intervals import Z_95, poisson, wilson

MIN_COMPARTMENT_MM2 = 0.002  # about ten cells
# The margin is the part of the stroma that lies beside a nest.
REPORTED_COMPARTMENTS = {
    "nest": ("Nests", ("nest",)),
    "stroma": ("Stroma", ("margin", "stroma")),
    "margin": ("Margin", ("margin",)),
}


def density(pool: Pool) -> Measurement:
    """Of all the pool's nuclei."""
    measurement = _counted_density("Density", len(pool.nuclei), pool.tissue_mm2)
    measurement.headline = True
    return pool.given(_with_count_range(measurement, pool.count_range))


def _counted_density(title: str, count: int, tissue_mm2: float) -> Measurement:
    measurement = Measurement(title=title, value=None, unit="/mm²", digits=0)
    if not tissue_mm2:
        return measurement.withheld("No tissue was found.")
    low, high = poisson(count)
    interval = low / tissue_mm2, high / tissue_mm2
    return measurement.model_copy(update={"value": count / tissue_mm2, "interval": interval})


def _with_count_range(measurement: Measurement, count_range: tuple[float, float]) -> Measurement:
    """Widen a density's interval by how far people's counts lie from the model's, as independent factors."""
    if measurement.value and measurement.interval:
        value = float(measurement.value)
        with np.errstate(divide="ignore"):  # an interval from 0 stays so
            below, above = np.hypot(np.log(np.array(measurement.interval) / value), np.log(count_range))
        measurement.interval = value * math.exp(-below), value * math.exp(above)
    return measurement


def share_interval(count: int, total: int, model_error: float) -> tuple[float, float]:
    """Wilson's, from 0 to 1, widened by a standard deviation of the arcsine of the share's root."""
    low, middle, high = np.arcsin(np.sqrt(np.insert(wilson(count, total), 1, count / total)))
    below, above = np.hypot([middle - low, high - middle], Z_95 * model_error)
    low, high = np.sin(np.clip([middle - below, middle + above], 0, np.pi / 2)) ** 2
    return min(float(low), count / total), max(float(high), count / total)


def model_errors(nuclei: pl.DataFrame, share_error: Mapping[str, float]) -> dict[str, float]:
    """For each type. The model errs more where it is less sure, and not at all in types that people gave."""
    doubt = nuclei.select(1 - pl.col("confidence").mean()).item() or 0
    return {name: share_error.get(name, 0) * doubt for name in TYPES}


def shares(pool: Pool, errors: Mapping[str, float]) -> dict[str, Measurement]:
    counts, summary = pool.counts().sum(0).tolist(), {}
    total = sum(counts)
    for label, count in zip(TYPE_LABELS, counts, strict=True):
        headline = label.value in ("epithelial", "inflammatory")
        share = Measurement(
            title=label.title, value=None, unit="%", note="There are no nuclei.", headline=headline
        )
        if total:
            low, high = share_interval(count, total, errors[label.value])
            update = {"value": 100 * count / total, "interval": (100 * low, 100 * high), "note": ""}
            share = share.model_copy(update=update)
        summary[f"{label.value}_share"] = pool.given(share)
    return summary


def _type_density(
    title: str,
    count: int,
    total: int,
    tissue_mm2: float,
    model_error: float,
    count_range: tuple[float, float],
) -> Measurement:
    """Of `count` among `total` nuclei. Its interval also holds that of their share."""
    measurement = _counted_density(title, count, tissue_mm2)
    if measurement.interval and total:
        low, high = (share * total / tissue_mm2 for share in share_interval(count, total, model_error))
        measurement.interval = min(measurement.interval[0], low), max(measurement.interval[1], high)
    return _with_count_range(measurement, count_range)


def type_densities(pool: Pool, errors: Mapping[str, float]) -> dict[str, Measurement]:
    counts = pool.counts().sum(0).tolist()
    return {
        f"{label.value}_density": pool.given(
            _type_density(
                f"{label.title} density",
                count,
                sum(counts),
                pool.tissue_mm2,
                errors[label.value],
                pool.count_range,
            )
        )
        for label, count in zip(TYPE_LABELS, counts, strict=True)
    }


def compartments(pool: Pool, errors: Mapping[str, float]) -> dict[str, Measurement]:
    mm2 = Counter[str]()
    for source in pool.sources.values():
        for areas in source.compartment_mm2.values():
            mm2.update(areas)
    is_inflammatory = (pl.col("label") == "inflammatory").sum()
    counted = pool.nuclei.group_by("compartment").agg(is_inflammatory, pl.len())
    areas_by_key, densities = {}, {}
    for key, (title, parts) in REPORTED_COMPARTMENTS.items():
        area = float(sum(mm2[part] for part in parts))
        count, total = counted.filter(pl.col("compartment").is_in(parts)).drop("compartment").sum().row(0)
        measured = _type_density(
            f"Inflammatory density in the {title.lower()}",
            count,
            total,
            area,
            errors["inflammatory"],
            pool.count_range,
        )
        if area < MIN_COMPARTMENT_MM2:
            measured = measured.withheld(f"There is under {MIN_COMPARTMENT_MM2} mm² of it.")
        areas_by_key[f"{key}_area"] = Measurement(title=title, value=area, unit="mm²", digits=3)
        densities[f"{key}_inflammatory_density"] = measured
    return {key: pool.given(measurement) for key, measurement in (areas_by_key | densities).items()}


def hot_spot(pool: Pool, nuclei: int) -> Measurement:
    measurement = Measurement(
        title="Inflammatory density in the hottest spot",
        value=nuclei / FIELD_MM2,
        unit="/mm²",
        digits=0,
        note=f"In a square of {FIELD_UM} µm.",
    )
    if all(source.tissue_mm2 < FIELD_MM2 for source in pool.sources.values()):
        measurement = measurement.withheld(f"No image has as much tissue as a square of {FIELD_UM} µm.")
    return pool.given(measurement)


def class_counts(nuclei: pl.DataFrame) -> dict[str, Measurement]:
    """Of the user's own classes, each under `class_` and its name in lower case."""
    summary = {}
    for name, count in nuclei.drop_nulls("class").group_by("class").len().sort("class").iter_rows():
        key = "class_" + re.sub(r"\W+", "_", name.casefold().replace("+", " plus")).strip("_")
        while f"{key}_count" in summary:
            key += "_"
        summary[f"{key}_count"] = Measurement(title=f"Class {name}", value=count, digits=0)
    return summary
