"""The published method's plots, for real tracks alone or beside simulated ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from analysis.behavior.features.bins import Knee, locomotion_bins
from analysis.behavior.features.distributions import Distributions
from analysis.behavior.features.locomotion import PARTS
from analysis.behavior.features.measures import Measures
from analysis.behavior.geometry.vectors import finite
from analysis.behavior.inputs.units import Units
from analysis.behavior.report.columns import TERMS, heading_of
from analysis.core.arrays import Array, Floats
from analysis.core.colours import PALETTE
from analysis.core.figures import Figure, Guide, Series

_BARS = 48
_DISTANCE_BINS = 14
_LEAST_BINNED_STEPS = 200
_TIME_POINTS = 60


def figures_of(measures: Sequence[Measures], simulated: Distributions | None) -> list[Figure]:
    """Of one arena, or of several together."""
    first, units = measures[0], measures[0].recording.units
    each = [Distributions.of(own.recording.tracks, own.pair_measures, own.recording) for own in measures]
    real = Distributions.joined(each)
    knees = locomotion_bins(real.moves) if len(real.moves) >= _LEAST_BINNED_STEPS else []
    bins = first.bins(max(first.recording.tracks.ticks[-1] / _TIME_POINTS, units.second))
    animals, groups = (
        pl.concat(table_of(own, bins) for own in measures) for table_of in (Measures.animals, Measures.group)
    )
    sets = {"Real": real} | ({"Simulated": simulated} if simulated else {})
    return [*_distribution_figures(sets, knees, units), *_time_figures(animals, groups, units)]


def _distribution_figures(
    sets: Mapping[str, Distributions], knees: Sequence[Knee], units: Units
) -> list[Figure]:
    def histogram(key: str, title: str, x_title: str, caption: str, factor: float = 1.0) -> Figure | None:
        values = {name: finite(own.values[key]) * factor for name, own in sets.items()}
        return _histogram(key, title, x_title, caption, values)

    figures = [
        histogram("iid", "Distance between animals (IID)", units.length, "Every pair, in every frame."),
        histogram("speed", "Speed", units.speed, "Of measured steps, unsmoothed."),
        histogram("wall_distance", "Distance to the wall", units.length, "From each animal's centre."),
        histogram("follow", "Follow", units.speed, "An animal's velocity towards another; negative is away."),
        _by_distance("follow", sets, units, "Positive where animals close in on each other."),
        _by_distance("tlvc", sets, units, "Positive where one soon moves as the other did."),
    ]
    titles = ("Linear movement", "Angular movement", "Change of orientation")
    captions = (
        "Negative steps go backwards.",
        "From the heading to the step.",
        "Positive is clockwise on screen.",
    )
    for n, knee in enumerate(knees):
        factor, unit = (180 / np.pi, "°") if n else (1.0, units.length)
        centres = knee.bins.centres * factor
        caption = f"{captions[n]} The dots are the centres of its {len(centres)} bins."
        if figure := histogram(PARTS[n], titles[n], f"{unit} in one frame", caption, factor):
            dots = Series(kind="points", x=numbers(centres), y=[0.0] * len(centres), colour=PALETTE[-1])
            figures.append(figure.model_copy(update={"series": [*figure.series, dots]}))
    return [figure for figure in (*figures, _knee(knees)) if figure]


def _time_figures(animals: pl.DataFrame, groups: pl.DataFrame, units: Units) -> list[Figure]:
    means = animals.group_by("start", maintain_order=True).agg(pl.col("speed", "nnd").mean())
    table = means.join(groups.group_by("start").mean(), "start", maintain_order="left")
    figures = []
    for title, names in (
        ("Speed", ["speed"]),
        ("Spacing", ["nnd", "iid"]),
        ("Order", ["polarisation", "rotation"]),
    ):
        times = numbers(table["start"] + table["duration"] / 2)
        series = [
            Series(kind="line", name=TERMS[name].title, x=times, y=numbers(table[name]))
            for name in names
            if table[name].count() > 1
        ]
        figure = Figure(
            key=f"{title.lower()}_in_time",
            title=f"{title} over time",
            x_title=f"Time ({units.duration})",
            y_title=TERMS[names[0]].unit_in(units),
            series=series,
        )
        figures += [figure] * bool(series)
    return figures


def numbers(values: Any) -> list[float | None]:
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in np.asarray(values, np.float64)]


def _histogram(key: str, title: str, x_title: str, caption: str, sets: Mapping[str, Floats]) -> Figure | None:
    if not all(map(len, sets.values())):
        return None
    limits = np.array([np.quantile(values, [0.003, 0.997]) for values in sets.values()])
    margin = 1e-3 * np.abs(limits).max() + 1e-6
    edges = np.linspace(limits.min() - margin, limits.max() + margin, _BARS + 1)
    series = [
        Series(
            kind="bars" if len(sets) == 1 else "line",
            name=name,
            x=numbers((edges[1:] + edges[:-1]) / 2),
            y=numbers(100 * np.histogram(values, edges)[0] / len(values)),
        )
        for name, values in sets.items()
    ]
    headline = key in ("iid", "speed", "wall_distance")
    return Figure(
        key=key, title=title, caption=caption, x_title=x_title, y_title="%", series=series, headline=headline
    )


def _by_distance(key: str, sets: Mapping[str, Distributions], units: Units, caption: str) -> Figure | None:
    series = []
    for name, own in sets.items():
        known = np.flatnonzero(np.isfinite(own.values[key]))
        if len(known) < _DISTANCE_BINS:
            return None
        parts = np.array_split(known[np.argsort(own.values["iid"][known])], _DISTANCE_BINS)
        low, high = np.array([np.quantile(own.values[key][part], [0.25, 0.75]) for part in parts]).T
        x, y = (numbers([own.values[k][part].mean() for part in parts]) for k in ("iid", key))
        spread: dict[str, Any] = {"low": numbers(low), "high": numbers(high)} if len(sets) == 1 else {}
        series.append(Series(kind="line", name=name, x=x, y=y, **spread))
    return Figure(
        key=f"{key}_by_iid",
        title=f"{TERMS[key].title} by distance",
        caption=f"Means{', with quartiles' * (len(sets) == 1)}. {caption}",
        x_title=heading_of("iid", units),
        y_title=TERMS[key].unit_in(units),
        series=series,
        guides=[Guide(axis="y", value=0)],
    )


def _knee(knees: Sequence[Knee]) -> Figure | None:
    series = []
    for colour, name, knee in zip(PALETTE, PARTS, knees, strict=False):
        counts, losses = np.array(list(knee.losses.items())).T
        shares: Array = 100 * losses / max(losses[0], 1e-12)
        at = len(knee.bins.centres)
        series += [
            Series(
                kind="line", name=f"{name.title()}: {at}", x=numbers(counts), y=numbers(shares), colour=colour
            ),
            Series(kind="points", x=[float(at)], y=numbers([np.interp(at, counts, shares)]), colour=colour),
        ]
    caption = "What k-means loses with each number of bins. The dot is the knee, which is chosen."
    figure = Figure(
        key="knee",
        title="How many bins",
        caption=caption,
        x_title="Bins",
        y_title="Loss, % of the first",
        series=series,
    )
    return figure if series else None
