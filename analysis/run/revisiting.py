"""A second look at some places of a sample, by the weights that made its report or by others."""

import base64
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from analysis.core.contract import Analysis, Sighting
from analysis.core.findings import Described, Mark
from analysis.core.inputs import InputFile, inputs_under
from analysis.core.parameters import Parameters
from analysis.core.progress import Progress
from analysis.run.folder import as_stored, jpeg_as_text
from analysis.run.pipeline import context_for

PLACES = {"source": pl.String, "x": pl.Float64, "y": pl.Float64, "frame": pl.Int64, "is_added": pl.Boolean}


def revisit(
    analysis: Analysis,
    root: Path,
    values: Mapping[str, Any],
    marks: Sequence[Mark],
    model: Path,
    threads: int,
    progress: Progress,
) -> list[Described | None]:
    """What the weights see at each mark, without any head."""
    places = pl.DataFrame([dict(mark) for mark in marks], PLACES)
    with inputs_under(root) as inputs:
        seen = sightings(
            analysis, inputs, analysis.parameters.parse(values), places, model, threads, progress
        )
    return [_described(seen[row]) if row in seen else None for row in range(len(marks))]


def sightings(
    analysis: Analysis,
    inputs: Sequence[InputFile],
    parameters: Parameters,
    places: pl.DataFrame,
    model: Path,
    threads: int,
    progress: Progress,
    *,
    relabels: bool = False,
) -> dict[int, Sighting]:
    with (
        tempfile.TemporaryDirectory() as unused,
        context_for(Path(unused), model, threads, progress, relabels=relabels) as context,
    ):
        return analysis.revisit.revisit(inputs, parameters, context, places)


def _described(sighting: Sighting) -> Described:
    return Described(
        thumbnail=jpeg_as_text(sighting.thumbnail),
        features=base64.b64encode(as_stored(sighting.features).tobytes()).decode(),
        label=sighting.label,
        confidence=sighting.confidence,
    )
