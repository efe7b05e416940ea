"""The analysis's three steps. Each imports only what it needs."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from analysis.core.contract import Context, Extraction, Inspection, Question, Suggestion
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import Assessment
from analysis.localization.parameters import LocalizationParameters


def inspect(inputs: Sequence[InputFile], parameters: LocalizationParameters) -> Inspection:
    from analysis.localization.fields import assign_roles, find_fields

    fields, _ = find_fields(inputs, parameters.roles)
    inspection = Inspection(sources={})
    try:
        doubts = [
            Question(parameter="channels", message=w.message) for w in assign_roles(fields, parameters.roles)
        ]
    except InputError as error:
        doubts = [Question(parameter="channels", message=error.message, required=True)]
    inspection.questions += doubts[:1]
    for field in fields:
        (height, width), size = field.stack.shape, field.stack.um_per_px
        parts = [
            f"{field.stack.kind}, {width:,} × {height:,} pixels",
            f", {field.slices} slices projected" * (field.slices > 1),
            f", {size:.4g} µm a pixel" if size else "",
            f"; {field.described_roles() if field.roles else ', '.join(field.channel_names)}",
        ]
        inspection.sources[field.name] = "".join(parts)
    stated = {field.stack.um_per_px for field in fields}
    if len(stated) == 1 and (size := stated.pop()):
        inspection.suggestions["um_per_px"] = Suggestion(value=round(size, 6), reason="The file states it.")
    return inspection


def extract(inputs: Sequence[InputFile], parameters: LocalizationParameters, context: Context) -> Extraction:
    from analysis.localization.extraction import extract_sample

    return extract_sample(inputs, parameters, context)


def summarize(
    findings: pl.DataFrame, facts: dict[str, Any], parameters: LocalizationParameters
) -> Assessment:
    from analysis.localization.facts import Facts
    from analysis.localization.summary import assess

    return assess(findings, Facts.model_validate(facts))
