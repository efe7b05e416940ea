"""From findings, as corrected, to the report."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from analysis.core.result import Assessment, Measurement, QualityWarning
from analysis.motility.kinematics.grading import MIN_HYPERACTIVATION_FPS
from analysis.motility.labels import GRADES, LABELS, MOTILE, PROGRESSIVE
from analysis.motility.parameters import WHO_PROGRESSIVE_UM_S, WHO_RAPID_UM_S, MotilityParameters
from analysis.motility.report import charts, counting, quality, tables
from analysis.motility.report.counting import CellTime
from analysis.motility.report.facts import Facts, SourceFacts

Summary = dict[str, Measurement]

# WHO 2021, fifth centiles of fertile men.
TOTAL_MOTILITY, PROGRESSIVE_MOTILITY, CONCENTRATION, TOTAL_COUNT, VOLUME = 42, 30, 16, 39, 1.4
_UNCALIBRATED = "Needs a scale and a capture rate."
_MEANS = (
    ("vcl", "µm/s", 1), ("vsl", "µm/s", 1), ("vap", "µm/s", 1), ("lin", "", 2), ("str", "", 2),
    ("wob", "", 2), ("alh", "µm", 1), ("bcf", "Hz", 1), ("mad", "°", 0),
)  # fmt: skip
_MEANS_IN_PIXELS = (
    ("vcl_px", "px/frame", 2), ("vsl_px", "px/frame", 2), ("vap_px", "px/frame", 2), ("lin", "", 2),
    ("str", "", 2), ("wob", "", 2), ("alh_px", "px", 1), ("mad", "°", 0),
)  # fmt: skip


def summarize(findings: pl.DataFrame, facts: Facts, parameters: MotilityParameters) -> Assessment:
    fields = [source for source in facts.sources if source.kind == "field"]
    chosen = [source for source in facts.sources if source.kind == "cell"]
    everything = CellTime.of(findings, facts.sources)
    cells, followed = everything.within(fields), everything.within(chosen)
    summary: Summary = {}
    warnings = [*quality.sample_warnings(cells, facts.sources, parameters), *facts.warnings]
    for source in facts.sources:
        warnings += quality.source_warnings(source, everything.within([source]), parameters)
    figures, small_tables = [], []
    if fields:
        summary |= _motility(cells, parameters) | _counts(cells, fields, parameters)
        summary |= _means(cells, parameters) | _drift(fields, parameters)
        figures += [charts.grades(cells) if cells.is_graded else None, charts.speeds(cells, parameters)]
        small_tables.append(tables.fields(cells, fields, parameters) if len(fields) > 1 else None)
    if len(fields) > 1 and cells.is_graded:
        figures.append(charts.by_field(cells, fields))
        first, second = counting.replicates(fields)
        agreements = {
            name: agreement
            for name, grades in (("Motile", MOTILE), ("Progressive", PROGRESSIVE))
            if (agreement := counting.agreement(cells.within(first), cells.within(second), grades))
        }
        if agreements:
            agree = all(agreement.agrees for agreement in agreements.values())
            summary["replicates_agree"] = Measurement(
                title="Replicates agree", value="yes" if agree else "no"
            )
            small_tables.append(tables.replicates(agreements, first))
            if not agree:
                message = (
                    "The replicates differ by more than sampling explains. Mix and film the sample again."
                )
                warnings.append(QualityWarning(code="replicates_disagree", message=message))
    if chosen:
        summary |= _followed(followed.tracks, parameters, headline=not fields)
        small_tables.append(tables.followed(followed.tracks))
    summary |= _record(parameters)
    tracks = everything.tracks
    figures.append(charts.kinematics((cells if fields else followed).tracks, parameters.calibrated))
    small_tables += [tables.selection(tracks), tables.anomalies(tracks)]
    if tracks["vote_dtw"].is_not_null().any():
        figures += [charts.anomalies(tracks), *charts.centres(facts.centres)]
        small_tables.append(tables.centres(facts.centres, tracks))
    return Assessment(
        summary=summary,
        warnings=warnings,
        figures=[figure for figure in figures if figure],
        tables=[table for table in small_tables if table],
        notes=_notes(parameters, facts.regraded, bool(fields)),
    )


def _motility(cells: CellTime, parameters: MotilityParameters) -> Summary:
    why = (
        "Too few of the cells are graded. Film for longer, or dilute."
        if parameters.calibrated
        else _UNCALIBRATED
    )

    def percentage(
        title: str, share: float | None, limit: float | None = None, why: str = why
    ) -> Measurement:
        low, high = cells.interval(share or 0)
        return Measurement(
            title=title,
            value=None if share is None else 100 * share,
            unit="%",
            interval=None if share is None else (100 * low, 100 * high),
            lower_limit=limit,
            note=why if share is None else "",
            headline=limit is not None,
        )

    summary = {
        "total_motility": percentage("Total motility", cells.share(MOTILE), TOTAL_MOTILITY),
        "progressive_motility": percentage(
            "Progressive motility", cells.share(PROGRESSIVE), PROGRESSIVE_MOTILITY
        ),
    }
    if cells.is_graded:
        for label in LABELS[: len(GRADES)]:
            summary[f"grade_{label.value}"] = percentage(f"Grade {label.title}", cells.share([label.value]))
        motile = cells.only(MOTILE).tracks
        share = None
        if (parameters.fps or 0) >= MIN_HYPERACTIVATION_FPS:
            share = float(motile.filter("hyperactivated")["frames"].sum()) / cells.only().time
        too_slow = f"Needs {MIN_HYPERACTIVATION_FPS} frames/s or more."
        summary["hyperactivated"] = percentage("Hyperactivated", share, why=too_slow)
    return summary


def _counts(cells: CellTime, fields: Sequence[SourceFacts], parameters: MotilityParameters) -> Summary:
    density = counting.concentration(cells, fields, parameters)
    needs = {"the scale": parameters.um_per_px, "the chamber depth": parameters.chamber_depth_um}
    missing = [name for name, value in (needs | {"the dilution": parameters.dilution}).items() if not value]
    why = (
        f"Needs {' and '.join(missing)}."
        if all(f.area_px for f in fields)
        else "A table gives no field size."
    )

    def count(title: str, value: float | None, unit: str, limit: float, headline: bool) -> Measurement:
        interval = counting.count_interval(value, cells.cells) if value else None
        note = why if value is None else ""
        return Measurement(
            title=title,
            value=value,
            unit=unit,
            interval=interval,
            lower_limit=limit,
            note=note,
            headline=headline,
        )

    summary = {"concentration": count("Concentration", density, "million/mL", CONCENTRATION, True)}
    if density is not None and parameters.volume_ml:
        total = density * parameters.volume_ml
        summary["total_count"] = count("Total count", total, "million", TOTAL_COUNT, False)
    counted = cells.only() if cells.is_graded else cells
    note = "Weighted by time in view."
    summary["cells"] = Measurement(
        title="Cells counted", value=round(counted.cells), digits=0, note=note, headline=True
    )
    summary["tracks"] = Measurement(title="Tracks", value=cells.tracks.height, digits=0)
    summary["fields"] = Measurement(title="Fields", value=len(fields), digits=0)
    return summary


def _means(cells: CellTime, parameters: MotilityParameters) -> Summary:
    moving = CellTime(
        (cells.only(MOTILE) if parameters.calibrated else cells).tracks.filter(pl.col("vcl_px") > 0)
    )
    summary = {}
    for name, unit, digits in _MEANS if parameters.calibrated else _MEANS_IN_PIXELS:
        if mean := moving.mean(name):
            title = f"{name[:3].upper()} of moving cells"
            summary[name] = Measurement(
                title=title, value=mean[0], interval=mean[1], unit=unit, digits=digits
            )
    return summary


def _drift(fields: Sequence[SourceFacts], parameters: MotilityParameters) -> Summary:
    drift = max(field.drift_px or 0.0 for field in fields)
    note = "Removed from every track." if parameters.remove_drift else "Not removed."
    if parameters.um_per_px and parameters.fps:
        drift *= parameters.um_per_px * parameters.fps
        return {"drift": Measurement(title="Drift", value=drift, unit="µm/s", note=note)}
    return {"drift_px": Measurement(title="Drift", value=drift, unit="px/frame", note=note, digits=2)}


def _followed(tracks: pl.DataFrame, parameters: MotilityParameters, headline: bool) -> Summary:
    def count(title: str, value: int | None) -> Measurement:
        note = _UNCALIBRATED if value is None else ""
        return Measurement(title=title, value=value, digits=0, note=note, headline=headline)

    known = parameters.calibrated
    progressive = tracks.filter(pl.col("label").is_in(PROGRESSIVE)).height
    return {
        "followed_cells": count("Followed cells", tracks.height),
        "followed_progressive": count("Followed cells of grade a or b", progressive if known else None),
        "followed_anomalous": count(
            "Anomalous followed cells", int(tracks["anomalous"].sum()) if known else None
        ),
    }


def _record(parameters: MotilityParameters) -> Summary:
    def moment(title: str, value: datetime | None) -> Measurement:
        return Measurement(title=title, value=value.strftime("%Y-%m-%d %H:%M %Z").strip() if value else None)

    minutes = parameters.minutes_to_filming
    summary = {
        "collected_at": moment("Collected", parameters.collected_at),
        "filmed_at": moment("Filmed", parameters.filmed_at),
        "minutes_to_filming": Measurement(title="Collection to filming", value=minutes, unit="min", digits=0),
        "temperature": Measurement(title="Temperature", value=parameters.temperature_c, unit="°C"),
        "volume": Measurement(title="Volume", value=parameters.volume_ml, unit="mL", lower_limit=VOLUME),
    }
    return {name: measurement for name, measurement in summary.items() if measurement.value is not None}


def _notes(parameters: MotilityParameters, regraded: int, has_fields: bool) -> list[str]:
    cut_offs = (
        f"net progress in one second: a from {parameters.rapid_um_s:g} µm/s, "
        f"b from {parameters.progressive_um_s:g}, c below that, and d within the noise floor"
    )
    if regraded:
        grading = (
            f"Grades are those of the lab's own model, which overruled {regraded:,} of those by {cut_offs}."
        )
    elif (parameters.rapid_um_s, parameters.progressive_um_s) != (WHO_RAPID_UM_S, WHO_PROGRESSIVE_UM_S):
        grading = f"Grades follow the lab's own cut-offs, by {cut_offs}."
    else:
        grading = f"Grades follow WHO 2021, by {cut_offs}."
    notes = [
        f"{grading} A cell whose tail beats while its head stays still counts as d.",
        "The average path is a running mean over whole beats. ALH is the full width of the head's swing "
        "(2√2 times its root mean square distance from that path), and BCF counts every crossing. "
        "Instruments differ on both, and VCL, ALH and BCF depend on the frame rate.",
    ]
    if has_fields:
        notes.append(
            "Percentages and means weigh each cell by its time in view. Intervals cover counting error only. "
            "Reference limits are WHO's fifth centiles of fertile men, not thresholds of fertility, and no "
            "agreement with a laboratory's manual count is claimed."
        )
    return notes
