"""The analysis's steps. Each imports what it needs, since `summarize` must start quickly."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from analysis.core.contract import Context, Extraction, Inspection, Question, Suggestion
from analysis.core.inputs import InputFile
from analysis.core.result import Assessment
from analysis.motility.declaration import MotilityParameters

_WITHOUT = "Without it, motion is given in pixels, with no grades."


def inspect(inputs: Sequence[InputFile], parameters: MotilityParameters) -> Inspection:
    from analysis.motility.sources import find_sources
    from analysis.motility.track_table import read_tracks

    sources = find_sources(inputs)
    described = {video.name: video.describe() for video in sources.videos}
    for file in sources.tables:
        table = read_tracks(file)
        tracks = table.select("source", "track").n_unique()
        described[file.name] = f"Table of {tracks:,} tracks, {table.height:,} positions"
    described |= {file.name: "Not a recording; it will be left out" for file in sources.ignored[:20]}
    suggestions = {}
    rates = sorted({round(video.stated_rate, 2) for video in sources.videos if video.stated_rate})
    if len(rates) == 1 and 1 <= rates[0] <= 5000:
        reason = "The file states this rate. Files are often wrong, so check it against the camera."
        suggestions["fps"] = Suggestion(value=rates[0], reason=reason)
    questions = []
    if parameters.um_per_px is None:
        questions.append(Question(parameter="um_per_px", message=f"How many µm wide is a pixel? {_WITHOUT}"))
    if parameters.fps is None:
        differing = " The files state different rates." if len(rates) > 1 else ""
        message = f"At how many frames a second did the camera film?{differing} {_WITHOUT}"
        questions.append(Question(parameter="fps", message=message))
    return Inspection(sources=described, suggestions=suggestions, questions=questions)


def extract(inputs: Sequence[InputFile], parameters: MotilityParameters, context: Context) -> Extraction:
    from analysis.motility import extraction

    return extraction.extract(inputs, parameters, context)


def summarize(findings: pl.DataFrame, facts: dict[str, Any], parameters: MotilityParameters) -> Assessment:
    from analysis.motility.assessment import assess
    from analysis.motility.facts import Facts

    return assess(findings, Facts.model_validate(facts), parameters)
