"""The table that lists what to train on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, gather_inputs
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.manifest import on_line, paths_in
from analysis.io.tables.splits import SPLIT, Splits
from analysis.io.tables.table import read_table
from analysis.motility.inputs.sources import Sources, find_sources
from analysis.motility.inputs.track_table import FRAME, TRACK, X, Y
from analysis.motility.parameters import MotilityParameters, TrainingParameters
from analysis.motility.training.evaluate import Rows

_SETTINGS = ("um_per_px", "fps", "mode", "head_px")
_COLUMNS = (
    TableColumn("file", str, ("path", "video", "input", "tracks")),
    *(TableColumn(name, str, required=False) for name in ("heads", "label", *_SETTINGS)),
    SPLIT,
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
    entries, splits = [], Splits("donor")
    for row in read_table(manifest, _COLUMNS).to_dicts():
        with on_line(manifest, row["line"]):
            split = splits.add(row.get("split"), row.get("donor"), paths_in(manifest, row["file"]))
            entries.append(_entry(row, manifest, defaults, scratch / str(row["line"]), split == "test"))
    return entries


def _entry(
    row: dict[str, Any], manifest: InputFile, defaults: TrainingParameters, scratch: Path, held_out: bool
) -> Entry:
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
    return Entry(row["file"], sources, parameters, heads, label.lower() if label else None, held_out)


def _read_heads(file: InputFile) -> Rows:
    track = TableColumn(TRACK.name, str, TRACK.aliases, required=False)
    table = read_table(file, (FRAME, track, X, Y)).drop_nulls(["x", "y"])
    numbers = pl.col("track").rank("dense").fill_null(0) if "track" in table.columns else pl.lit(0)
    return np.asarray(table.select("frame", numbers, "x", "y").to_numpy(), np.float64)
