"""The part of a report that no correction of bouts can change."""

from typing import Any

import numpy as np
import polars as pl

from analysis.behavior.features.units import Units
from analysis.behavior.inputs.recording import Recording
from analysis.behavior.report.columns import TERMS, heading_of
from analysis.core.result import Measurement, Table

_MOST_ROWS = 200
_HEADLINES = ("speed", "nnd", "polarisation")
_OF_ANIMALS = (
    "distance", "speed", "speed_bl", "acceleration", "turn_rate",
    "wall_distance", "thigmotaxis", "nnd", "nnd_bl",
)  # fmt: skip


def measurements(recording: Recording, animals: pl.DataFrame, group: pl.DataFrame) -> dict[str, Measurement]:
    units, tracks, repairs = recording.units, recording.tracks, recording.repairs
    length = recording.body_length and recording.body_length * units.scale
    summary = {
        "animals": Measurement(title="Animals", value=len(tracks.names), headline=True),
        "duration": Measurement(title="Duration", value=group["duration"][0], unit=units.duration),
        "body_length": Measurement(
            title="Body length", value=length, unit=units.length, note="" if length else "Give body_length."
        ),
    }
    values: dict[str, Any] = animals.select(pl.col(_OF_ANIMALS).mean()).row(0, named=True)
    for name, value in (values | group.drop("start", "duration").row(0, named=True)).items():
        term = TERMS[name]
        lacking = (
            "It needs a body length." if name.endswith("_bl") and not length else "Too few animals are seen."
        )
        estimated = name in ("wall_distance", "thigmotaxis") and recording.arena.origin == "estimated"
        summary[name] = Measurement(
            title=term.title,
            value=value,
            unit=term.unit_in(units),
            digits=1 if value is None or abs(value) >= 10 else 2,
            note=lacking if value is None else f"{term.meaning}.{' The arena is estimated.' * estimated}",
            headline=name in _HEADLINES and value is not None,
        )
    doubtful = sum(crossing.doubtful for crossing in recording.crossings)
    return summary | {
        "coverage": Measurement(
            title="Coverage",
            value=float(np.mean(animals["seen"].to_numpy())),
            unit="%",
            note="Measured positions.",
        ),
        "filled": Measurement(
            title="Filled positions",
            value=100 * float(tracks.filled.mean()),
            unit="%",
            note="Across short gaps.",
        ),
        "repairs": Measurement(
            title="Repairs",
            value=repairs.flips + repairs.outliers + repairs.misplaced,
            note=f"{repairs.flips:,} flipped poses, {repairs.outliers:,} outliers, {repairs.misplaced:,} "
            "misplaced points.",
        ),
        "crossings": Measurement(
            title="Crossings", value=len(recording.crossings), note=f"{doubtful:,} doubtful."
        ),
        "arena": Measurement(
            title="Arena", value={"file": "from the file"}.get(recording.arena.origin, recording.arena.origin)
        ),
    }


def shown_table(key: str, title: str, rows: pl.DataFrame, units: Units, caption: str = "") -> Table:
    rows = rows.select(name for name in rows.columns if rows[name].count())
    more = f" The first {_MOST_ROWS} are shown; {key}.csv has all." * (rows.height > _MOST_ROWS)
    return Table(
        key=key,
        title=title,
        caption=(caption + more).strip(),
        header=[heading_of(name, units) for name in rows.columns],
        rows=list(map(list, rows.head(_MOST_ROWS).rows())),
    )


def crossings_table(recording: Recording) -> pl.DataFrame:
    names, first = recording.tracks.names, recording.tracks.first_frame
    schema = {
        "frame": int,
        "end_frame": int,
        "animal": str,
        "other": str,
        "confidence": float,
        "doubtful": bool,
    }
    rows = [
        (c.frame + first, c.end + first, names[c.first], names[c.second], c.confidence, c.doubtful)
        for c in recording.crossings
    ]
    return pl.DataFrame(rows, schema, orient="row")
