"""The analysis's steps. Each imports what it needs, since `summarize` must start quickly."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from analysis.behavior.declaration import BehaviorParameters
from analysis.core.contract import Context, Extraction, Inspection, Question, Suggestion
from analysis.core.extras import can_train, missing_train_extra
from analysis.core.inputs import InputFile
from analysis.core.result import Assessment


def inspect(inputs: Sequence[InputFile], parameters: BehaviorParameters) -> Inspection:
    from analysis.behavior.sources import find_sources
    from analysis.behavior.stitching import count_animals
    from analysis.behavior.units import find_units

    sources = find_sources(inputs)
    poses, units = sources.poses, find_units(sources, parameters)
    described = {source.name: source.describe() for source in (sources.video, poses) if source}
    described |= {file.name: "Outline of the arena or of zones" for file in sources.polygon_files}
    described |= {file.name: "Not a recording; it will be left out" for file in sources.ignored[:20]}
    suggestions, asked = {}, {}
    if not units.fps:
        asked["fps"] = "At how many frames a second did the camera film? Without it, time is in frames."
        if units.stated_rate and 0.01 <= units.stated_rate <= 5000:
            reason = (
                "The file states this rate. A time lapse is often stored at another, so check the camera."
            )
            suggestions["fps"] = Suggestion(value=round(units.stated_rate, 2), reason=reason)
    if units.native == "px" and not units.cm:
        asked["cm_per_px"] = "How many cm wide is a pixel? Without it, lengths are in pixels."
    if not parameters.animals and not poses:
        asked["animals"] = "How many animals are there? Without it, they are counted in the video."
    elif not parameters.animals and poses and (count := count_animals(poses)) != len(poses.track_names):
        reason = f"The file has {len(poses.track_names)} tracks, but this many animals are usually in view."
        suggestions["animals"] = Suggestion(value=count, reason=reason)
    questions = [Question(parameter=name, message=message) for name, message in asked.items()]
    if parameters.simulate and not can_train():
        questions.append(Question(parameter="simulate", message=missing_train_extra().message, required=True))
    return Inspection(sources=described, suggestions=suggestions, questions=questions)


def extract(inputs: Sequence[InputFile], parameters: BehaviorParameters, context: Context) -> Extraction:
    from analysis.behavior import extraction

    return extraction.extract(inputs, parameters, context)


def summarize(findings: pl.DataFrame, facts: dict[str, Any], parameters: BehaviorParameters) -> Assessment:
    from analysis.behavior.assessment import assess
    from analysis.behavior.facts import Facts

    return assess(findings, Facts.model_validate(facts), parameters)
