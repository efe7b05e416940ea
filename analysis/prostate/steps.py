"""The analysis's three steps. Each imports only what it needs."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from analysis.core.contract import Context, Extraction, Inspection, Question, Suggestion
from analysis.core.inputs import InputFile
from analysis.core.result import Assessment
from analysis.prostate.declaration import ProstateParameters


def inspect(inputs: Sequence[InputFile], parameters: ProstateParameters) -> Inspection:
    from analysis.io.dicom_privacy import discreetly
    from analysis.io.dicom_series import read_series
    from analysis.prostate.series_choice import choose, describe, listing
    from analysis.prostate.study import TITLES, dicom_files, nifti_files

    inspection = Inspection(sources={})
    if dicom := dicom_files(inputs):
        with discreetly(None, "A header of the examination is damaged."):
            series = read_series(dicom)
            choice = choose(series, parameters)
            roles = {"t2": choice.t2, "adc": choice.adc, "dwi": choice.dwi}
            inspection.sources = listing(series, choice)
            for role, chosen in roles.items():
                if chosen:
                    reason = f"By its headers: {describe(chosen)}."
                    inspection.suggestions[f"{role}_series"] = Suggestion(
                        value=str(chosen.number), reason=reason
                    )
    else:
        inspection.sources = {
            file.name: f"NIfTI, {TITLES[role]}" for role, file in nifti_files(inputs).items()
        }
    if parameters.psa is None:
        inspection.questions.append(Question(parameter="psa", message="Without PSA there is no PSA density."))
    return inspection


def extract(inputs: Sequence[InputFile], parameters: ProstateParameters, context: Context) -> Extraction:
    from analysis.prostate.extraction import extract_study

    return extract_study(inputs, parameters, context)


def summarize(findings: pl.DataFrame, facts: dict[str, Any], parameters: ProstateParameters) -> Assessment:
    from analysis.prostate.facts import Facts
    from analysis.prostate.summary import assess

    return assess(findings, Facts.model_validate(facts), parameters.psa)
