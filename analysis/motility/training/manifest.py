"""The table that lists what to train on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, gather_inputs
from analysis.io.tables.manifest import is_test_row, on_line, paths_in
from analysis.io.tables.table import TableColumn, read_table
from analysis.motility.inputs.sources import Sources, find_sources
from analysis.motility.inputs.track_table import FRAME, TRACK, X, Y
from analysis.motility.parameters import MotilityParameters, TrainingParameters
from analysis.motility.training.evaluate import Rows

_SETTINGS = ("um_per_px", "fps", "mode", "head_px")
_COLUMNS = (
    TableColumn("file", str, ("path", "video", "input", "tracks")),
    *(TableColumn(name, str, required=False) for name in ("heads", "label", "split", *_SETTINGS)),
    TableColumn("donor", str, ("subject", "group"), required=False),
)


@dataclass(frozen=True)
class Entry:
    name: str
    sources: Sources
    parameters: MotilityParameters
    heads: Rows | None  # labelled positions, for the detector
    label: str | None  # of all its cells, to name the experts' clusters
    held_out: bool


def read_manifest(manifest: InputFile, defaults: TrainingParameters, scratch: Path) -> list[Entry]:
    rows = read_table(manifest, _COLUMNS).to_dicts()
    entries = []
    for row in rows:
        with on_line(manifest, row["line"]):
            entries.append(_entry(row, manifest, defaults, scratch / str(row["line"])))
    for column in ("donor", "file"):
        fitted, scored = ({row.get(column) for row in _side(rows, entries, side)} for side in (False, True))
        if both := (fitted & scored) - {None}:
            raise InputError(
                f"The {column} {min(map(str, both))} is in both the train and the test rows.",
                "Keep each on one side, or the scores would flatter the model.",
                file=manifest.name,
            )
    return entries


def _side(rows: list[dict[str, Any]], entries: list[Entry], held_out: bool) -> Iterator[dict[str, Any]]:
    return (row for row, entry in zip(rows, entries, strict=True) if entry.held_out == held_out)


def _entry(row: dict[str, Any], manifest: InputFile, defaults: TrainingParameters, scratch: Path) -> Entry:
    values = defaults.model_dump(include=set(_SETTINGS)) | {n: row[n] for n in _SETTINGS if row.get(n)}
    parameters = MotilityParameters.parse(values)
    scratch.mkdir()
    sources = find_sources(gather_inputs(paths_in(manifest, row["file"]), scratch))
    heads = None
    if row.get("heads"):
        if len(sources.videos) != 1:
            raise InputError("Labelled heads belong to exactly one video.", "Give that video as the file.")
        heads = _read_heads(gather_inputs(paths_in(manifest, row["heads"]), scratch)[0])
    elif not parameters.calibrated:
        raise InputError(
            "The experts need a scale and a capture rate.",
            "Give um_per_px and fps, as columns or with --set.",
            code="needs_input",
        )
    label = row.get("label")
    return Entry(
        row["file"],
        sources,
        parameters,
        heads,
        label.lower() if label else None,
        is_test_row(row.get("split")),
    )


def _read_heads(file: InputFile) -> Rows:
    track = TableColumn(TRACK.name, str, TRACK.aliases, required=False)
    table = read_table(file, (FRAME, track, X, Y)).drop_nulls(["x", "y"])
    numbers = pl.col("track").rank("dense").fill_null(0) if "track" in table.columns else pl.lit(0)
    return np.asarray(table.select("frame", numbers, "x", "y").to_numpy(), np.float64)
