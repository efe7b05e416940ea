"""The report of a sample's cells, as corrected."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import stdtrit

from analysis.core.labels import Label
from analysis.core.result import Assessment, Measurement, QualityWarning
from analysis.localization.labels import ATLAS, UNCLEAR
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.report import charts, tables
from analysis.localization.report.facts import Facts
from analysis.localization.report.quality import quality_warnings
from analysis.stats.intervals import Z_95, wilson

MIN_FIELDS = 3
MAX_WARNINGS_OF_A_KIND = 3
_FEW_FIELDS = f"An interval needs {MIN_FIELDS} fields."
_COLOCALISED = {"nucleus": "DNA", "tubules": "tubules", "er": "ER"}


def summarize(findings: pl.DataFrame, facts: Facts, parameters: LocalizationParameters) -> Assessment:
    whole = findings.filter(~pl.col("nucleus_cut").fill_null(False))
    size = "nucleus_area" if "nucleus_area" in whole.columns else "nucleus_area_px"
    summary = {
        "cells": Measurement(title="Cells", value=findings.height, digits=0, headline=True),
        "fields": Measurement(title="Fields", value=len(facts.fields), digits=0, headline=not facts.labels),
        "whole_cells": Measurement(
            title="Cells with a whole nucleus",
            value=whole.height,
            digits=0,
            note="All that follows is of these.",
        ),
        "border_cells": Measurement(title="Cells at a border", value=int(findings["border"].sum()), digits=0),
        size: _median("Median nucleus area", whole, size, "px²" if size.endswith("px") else "µm²", 0),
    }
    assessment = Assessment(summary=summary, warnings=_warnings(findings, facts))
    summary = assessment.summary
    assessment.tables.append(tables.by_field(findings, whole, facts))
    if not facts.labels:
        assessment.notes.append("There is no protein channel, so cells are only outlined and counted.")
        return assessment

    # A reviewer may give any class, checked or not.
    given = set(whole["label"])
    known = {**ATLAS, **{label.value: label for label in facts.labels}}
    called = [label for name, label in known.items() if name in given or name in facts.checked]
    shares = {label: _share(label, whole) for label in dict.fromkeys((*called, *facts.labels, UNCLEAR))}
    for label in shares.keys() - {*called, UNCLEAR}:
        shares[label].interval, shares[label].note = None, "Not checked, so only a reviewer gives it."
    summary |= _leading(shares, facts)
    if "nc_ratio" in whole.columns:
        summary["nc_ratio"] = _median("Nucleus / cytoplasm", whole, "nc_ratio", "", 2, logarithmic=True)
        summary["nc_ratio"].headline = True
    summary |= {f"{label.value}_share": share for label, share in shares.items()}
    for role, name in _COLOCALISED.items():
        if (column := f"pearson_{role}") in whole.columns:
            summary[column] = _median(f"Median Pearson with {name}", whole, column, "", 2)
    for column, title in (("nuclear_spots", "in a nucleus"), ("cytoplasmic_spots", "in a cytoplasm")):
        summary[column] = _median(f"Median spots {title}", whole, column, "", 1)
    labels = [*called, UNCLEAR]
    assessment.figures = charts.figures(whole, findings, shares, list(facts.fields))
    assessment.tables += [tables.by_class(whole, facts), *tables.by_rule(whole, called)]
    assessment.galleries = tables.galleries(findings, labels, facts)
    assessment.notes = _notes(facts)
    return assessment


def _leading(shares: dict[Label, Measurement], facts: Facts) -> dict[str, Measurement]:
    """Also makes its share a headline. An unchecked class is never one."""
    allowed = [label for label in shares if label.value in (*facts.checked, UNCLEAR.value)]
    label = max(allowed, key=lambda label: float(shares[label].value or 0))
    share, title = shares[label], "Commonest pattern"
    if not share.value:
        return {
            "pattern": Measurement(title=title, value=None, note="No cell has a checked one.", headline=True)
        }
    share.headline = True
    return {"pattern": Measurement(title=title, value=label.title, headline=True)}


def _share(label: Label, cells: pl.DataFrame) -> Measurement:
    title = f"Cells: {label.title}"
    if cells.is_empty():
        return Measurement(title=title, value=None, unit="%", note="There is no cell with a whole nucleus.")
    fields = cells.group_by("source").agg(hits=(pl.col("label") == label.value).sum(), total=pl.len())
    hits, totals = (fields[name].to_numpy().astype(float) for name in ("hits", "total"))
    share = Measurement(title=title, value=100 * hits.sum() / totals.sum(), unit="%", digits=0)
    if len(hits) < MIN_FIELDS:
        share.note = _FEW_FIELDS
    else:
        low, high = share_interval(hits, totals)
        share.interval = 100 * low, 100 * high
    return share


def share_interval(hits: np.ndarray, totals: np.ndarray) -> tuple[float, float]:
    """Wilson's interval, for as many independent cells as would vary as the fields do (Korn and Graubard)."""
    fields, cells, share = len(hits), totals.sum(), hits.sum() / totals.sum()
    variance = fields / (fields - 1) * ((hits - share * totals) ** 2).sum() / cells**2
    effective = min(cells, share * (1 - share) / variance) if variance > 0 else cells
    effective *= (Z_95 / stdtrit(fields - 1, 0.975)) ** 2
    return wilson(share * effective, effective)


def _median(
    title: str, cells: pl.DataFrame, column: str, unit: str, digits: int, logarithmic: bool = False
) -> Measurement:
    """The interval has the width of Student's for the mean of the fields' medians."""
    values = cells.select("source", value=pl.col(column).cast(pl.Float64)).drop_nulls()
    if values.is_empty():
        return Measurement(title=title, value=None, unit=unit, note="No cell could be measured.")
    middle = float(np.median(values["value"].to_numpy()))
    measurement = Measurement(title=title, value=middle, unit=unit, digits=digits)
    medians = values.group_by("source").median()["value"].to_numpy()
    if logarithmic and len(medians) >= MIN_FIELDS:
        reach = np.exp(stdtrit(len(medians) - 1, 0.975) * np.log(medians).std(ddof=1) / len(medians) ** 0.5)
        measurement.interval = middle / reach, middle * reach
    elif logarithmic:
        measurement.note = f"The median of the cells. {_FEW_FIELDS}"
    return measurement


def _warnings(findings: pl.DataFrame, facts: Facts) -> list[QualityWarning]:
    counts = (
        findings.group_by("source")
        .agg(pl.len(), pl.col("nucleus_cut").sum())
        .rows_by_key("source", unique=True)
    )
    kinds: dict[str, list[QualityWarning]] = {}
    for name, field in facts.fields.items():
        for warning in quality_warnings(name, field.quality, *counts.get(name, (0, 0))):
            kinds.setdefault(warning.code, []).append(warning)
    return facts.warnings + [warning for alike in kinds.values() for warning in _shortened(alike)]


def _shortened(alike: Sequence[QualityWarning]) -> Sequence[QualityWarning]:
    if len(alike) <= MAX_WARNINGS_OF_A_KIND:
        return alike
    message = f"{alike[0].message} {len(alike) - 1:,} more fields have this warning: see the table of fields."
    return [alike[0].model_copy(update={"message": message})]


def _notes(facts: Facts) -> list[str]:
    return [
        f"The model learned from: {facts.trained_on}. {len(facts.checked)} of its "
        f"{len(facts.labels)} classes passed "
        "a check on real images that it had not seen. Only those can be a cell's pattern; "
        "the others are suggestions.",
        "A cell may show several patterns, so its probabilities need not add up to 1. Shares count each cell "
        "once, under its likeliest checked pattern.",
        "The nucleus-to-cytoplasm ratio divides the protein's mean in the nucleus by "
        "that in a ring around it, "
        "both above the field's background. It is held between 0.01 and 100.",
        "Intervals are over fields, since the cells of one field are not independent. They do not cover the "
        "model's own mistakes, or differences between experiments.",
    ]
