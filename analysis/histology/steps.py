"""The analysis's three steps. Each imports only what it needs."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from analysis.core.contract import Context, Extraction, Inspection, Question, Suggestion
from analysis.core.inputs import InputFile
from analysis.core.result import Assessment
from analysis.histology.parameters import HistologyParameters


def inspect(inputs: Sequence[InputFile], parameters: HistologyParameters) -> Inspection:
    from analysis.histology.sample import missing_pixel_size, sort_files

    files = sort_files(inputs)
    inspection = Inspection(sources={})
    for name, slide in files.slides.items():
        size = slide.contents.um_per_px
        scale = f"{size:.4g} µm a pixel" if size else "no pixel size"
        inspection.sources[name] = (
            f"{slide.contents.kind}, {slide.size[0]:,} × {slide.size[1]:,} pixels, {scale}"
        )
    stated = {slide.contents.um_per_px for slide in files.slides.values()}
    if len(stated) == 1 and (size := stated.pop()):
        inspection.suggestions["um_per_px"] = Suggestion(value=round(size, 6), reason="The file states it.")
    if parameters.um_per_px is None and (missing := missing_pixel_size(list(files.slides.values()))):
        message = (
            f"{missing} Nuclei cannot be found without it: a 40x scan has about 0.25 µm, and 20x has 0.5."
        )
        inspection.questions.append(Question(parameter="um_per_px", message=message, required=True))
    return inspection


def extract(inputs: Sequence[InputFile], parameters: HistologyParameters, context: Context) -> Extraction:
    from analysis.histology.extraction import extract_sample

    return extract_sample(inputs, parameters, context)


def summarize(findings: pl.DataFrame, facts: dict[str, Any], parameters: HistologyParameters) -> Assessment:
    from analysis.histology.facts import Facts
    from analysis.histology.summary import assess

    return assess(findings, Facts.model_validate(facts))
