"""Several arenas as replicates: their means with intervals, and a table of each."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from analysis.core.result import Measurement, Table

Summary = dict[str, Measurement]

_TOTALS = ("animals", "bouts", "freezing_bouts", "crossings", "repairs")
_IN_TABLE = ("animals", "coverage", "distance", "speed", "freezing", "thigmotaxis", "nnd", "polarisation")
_NOTHING_FOUND = "No animal was found in this arena."


def completed(arenas: Mapping[str, Summary]) -> dict[str, Summary]:
    """An empty arena has the others' keys, withheld."""
    every = {key: own for summary in arenas.values() for key, own in summary.items()}
    blank = {key: own.withheld(_NOTHING_FOUND) for key, own in every.items()}
    return {name: blank | own if own["animals"].value == 0 else own for name, own in arenas.items()}


def pooled(arenas: Mapping[str, Summary]) -> Summary:
    summary = {"arenas": Measurement(title="Arenas", value=len(arenas), headline=True)}
    occupied = [own for own in arenas.values() if own["animals"].value != 0]
    for key in dict.fromkeys(key for own in occupied for key in own):
        each = [own[key] for own in occupied if key in own]
        given = [own for own in each if own.value is not None]
        values = [own.value for own in given if isinstance(own.value, int | float)]
        if not values or key == "duration":
            summary[key] = (given or each)[0]
        elif key in _TOTALS:
            note = f"In {len(values)} of {len(arenas)} arenas together."
            summary[key] = given[0].model_copy(update={"value": sum(values), "note": note})
        else:
            note = f"The mean of {len(values)} arenas. {_shared_note(given)}".strip()
            interval = _interval(values, 100 if given[0].unit == "%" else float("inf"))
            summary[key] = given[0].model_copy(
                update={"value": fmean(values), "interval": interval, "note": note}
            )
    if "polarisation" in summary:  # four headlines at most
        summary["polarisation"] = summary["polarisation"].model_copy(update={"headline": False})
    return summary


def _shared_note(measurements: Sequence[Measurement]) -> str:
    """The sentences that hold for every arena."""
    first, *others = (re.split(r"(?<=\.) ", own.note) for own in measurements)
    return " ".join(sentence for sentence in first if all(sentence in other for other in others))


def arenas_table(arenas: Mapping[str, Summary]) -> Table:
    columns = {
        key: own[key]
        for key in _IN_TABLE
        for own in arenas.values()
        if key in own and own[key].value is not None
    }
    return Table(
        key="arenas",
        title="Each arena",
        caption="Means over its animals. Blank where the arena is empty, or its tracks are in doubt.",
        header=[
            "Arena",
            *(f"{own.title} ({own.unit})" if own.unit else own.title for own in columns.values()),
        ],
        rows=[[name, *(own[key].value for key in columns)] for name, own in arenas.items()],
    )


def _interval(values: list[float], most: float) -> tuple[float, float] | None:
    """Student's, within what the measure can be."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    reach = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / len(values) ** 0.5
    return max(fmean(values) - reach, min(0, *values)), min(fmean(values) + reach, most)
