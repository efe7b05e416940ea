"""The report: what the tracks gave, and what follows from the bouts as they are now labelled."""

import polars as pl

from analysis.behavior.features.freezing import freezing_bouts
from analysis.behavior.labels import LABELS
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.report.columns import heading_of
from analysis.behavior.report.facts import Facts
from analysis.core.figures import Figure, Series
from analysis.core.result import Assessment, Gallery, Measurement, Table

_MOST_ANIMALS_CHARTED = 30
_CLUSTER_COLUMNS = ("duration", "speed", "turn", "forward")


def summarize(findings: pl.DataFrame, facts: Facts, parameters: BehaviorParameters) -> Assessment:
    fixed, bouts = facts.fixed, findings.drop_nulls("duration")  # a reviewer's own marks have no length
    total = float(bouts["duration"].sum())
    summary = {
        "bouts": Measurement(title="Bouts", value=findings.height),
        **_freezing(bouts, facts, parameters),
    }
    for label in LABELS:
        time = float(bouts.filter(label=label.value)["duration"].sum())
        summary[f"time_{label.value}"] = Measurement(
            title=f"Time: {label.title.lower()}",
            value=100 * time / total if total else None,
            unit="%",
            note="" if total else "There are no bouts.",
        )
    keys = set(findings["key"])
    examples = {f"Cluster {n}": [key for key in own if key in keys] for n, own in facts.examples.items()}
    gallery = Gallery(
        key="clusters",
        title="Typical bouts of each cluster",
        caption="The path in blue, from the grey body to the white one.",
        rows={title: own for title, own in examples.items() if own},
    )
    return Assessment(
        summary=fixed.summary | summary,
        warnings=fixed.warnings,
        figures=[_budget(bouts), *fixed.figures] if total else fixed.figures,
        tables=[*fixed.tables, _clusters(bouts, facts)] if total else fixed.tables,
        galleries=[gallery] if gallery.rows else [],
        notes=[*_notes(facts, parameters), *fixed.notes],
    )


def _freezing(bouts: pl.DataFrame, facts: Facts, parameters: BehaviorParameters) -> dict[str, Measurement]:
    rests, total = freezing_bouts(bouts, parameters.freezing_s), float(bouts["duration"].sum())
    known = bool(facts.units.fps and total)
    note = (
        f"Rests of {parameters.freezing_s:g} s or more." if known else "It needs bouts and the capture rate."
    )
    share = 100 * float(rests["duration"].sum()) / total if known else None
    return {
        "freezing_bouts": Measurement(
            title="Freezing bouts", value=rests.height if known else None, note=note
        ),
        "freezing": Measurement(title="Freezing", value=share, unit="%", note=note),
    }


def _budget(bouts: pl.DataFrame) -> Figure:
    animals = bouts["animal"].unique(maintain_order=True).head(_MOST_ANIMALS_CHARTED).to_list()
    shares = (
        bouts.group_by("animal", "label")
        .agg(pl.col("duration").sum())
        .with_columns(duration=100 * pl.col("duration") / pl.col("duration").sum().over("animal"))
    )
    share = {(animal, label): round(value, 2) for animal, label, value in shares.rows()}
    series = [
        Series(
            kind="bars",
            name=label.title,
            x=animals,
            y=[share.get((a, label.value), 0) for a in animals],
            colour=label.colour,
        )
        for label in LABELS
    ]
    return Figure(
        key="budget",
        title="Time budget †",
        x_title="Animal",
        y_title="% of time",
        series=series,
        stacked=True,
        headline=True,
    )


def _clusters(bouts: pl.DataFrame, facts: Facts) -> Table:
    rows = (
        bouts.with_columns(pl.col("turn").abs(), share=100 * pl.col("duration") / pl.col("duration").sum())
        .group_by("cluster")
        .agg(pl.col("label").mode().min(), pl.len(), pl.col("share").sum(), pl.col(_CLUSTER_COLUMNS).median())
        .sort("cluster")
    )
    measured = [heading_of(name, facts.units).removesuffix(" †") for name in _CLUSTER_COLUMNS]
    return Table(
        key="clusters",
        title="Clusters of bouts",
        caption="By k-means on the course of speed and turning. Values are medians; turns are unsigned.",
        header=["Cluster", "Commonest label", "Bouts", "Time (%)", *measured],
        rows=list(map(list, rows.rows())),
    )


def _notes(facts: Facts, parameters: BehaviorParameters) -> list[str]:
    is_absolute = facts.units.fps and facts.has_body_length
    rest = f"{parameters.rest_speed:g} body lengths a second" if is_absolute else "a tenth of the brisk speed"
    return [
        "The tank is the replicate. Frames, and animals that share a tank, are not independent, so this one "
        "recording's measures have no intervals. Compare treatments across samples.",
        "† depends on identity: it is right for one animal only if no crossing swapped it with another. "
        "The group's measures, and means over all animals, hardly depend on that.",
        f"A bout is a stretch of steady speed and turning. It is a rest below {rest}; else a dart above 1.8 "
        "times the brisk speed; else backward; else a turn from 60°; else slow below 0.6 times the brisk "
        "speed; else a cruise. The brisk speed is this recording's upper quartile, so slow, cruise and dart "
        "do not compare across samples.",
        "Headings point from the centre to the head, so an animal can move backwards."
        if facts.has_pose
        else "The tracks have no pose, so a heading is the direction of travel, and nothing moves backwards.",
    ]
