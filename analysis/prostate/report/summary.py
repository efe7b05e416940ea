"""The report's figures and words, from the lesions as corrected."""

import polars as pl

from analysis.core.result import Assessment, Measurement, warnings_of
from analysis.prostate.labels import SUSPICIOUS
from analysis.prostate.parameters import ProstateParameters
from analysis.prostate.report.facts import Facts
from analysis.prostate.report.quality import NOT_NEGATIVE, lesion_warnings, outside_model
from analysis.prostate.report.tables import tables_of


def summarize(findings: pl.DataFrame, facts: Facts, parameters: ProstateParameters) -> Assessment:
    psa = parameters.psa
    probability, note = _probability(findings, facts)
    warnings = [*facts.warnings, *warnings_of(lesion_warnings(findings, facts, probability is not None))]
    suspicious = findings.filter(pl.col("label") == SUSPICIOUS).height
    summary = {
        "probability": Measurement(
            title="Probability of significant cancer", value=probability, note=note, digits=2, headline=True
        ),
        "gland_volume": Measurement(title="Gland volume", value=facts.gland_ml, unit="mL", headline=True),
        "psa_density": Measurement(
            title="PSA density",
            value=None if psa is None else psa / facts.gland_ml,
            unit="ng/mL²",
            digits=2,
            note="No PSA was given." if psa is None else "",
            headline=True,
        ),
        "first_lesion": _first_lesion(findings),
        "suspicious_lesions": Measurement(
            title="Suspicious lesions",
            value=None if facts.obstacles and not suspicious else suspicious,
            digits=0,
            note="Lesions were not judged." if facts.obstacles else "" if suspicious else NOT_NEGATIVE,
        ),
        "peripheral_volume": Measurement(title="Peripheral zone", value=facts.peripheral_ml, unit="mL"),
        "transition_volume": Measurement(
            title="Transition and central zones", value=facts.gland_ml - facts.peripheral_ml, unit="mL"
        ),
    }
    notes = [
        "Significant cancer is ISUP grade group 2 or higher. A probability is no PI-RADS score or grade.",
        f"Probabilities were calibrated on {facts.cohort}. They do not carry over to men who were selected "
        "otherwise, and they do not use PSA.",
        f"A lesion is called suspicious from a probability of {facts.threshold:.2f}. Excluding a lesion "
        "takes it out of the patient's probability; relabelling or adding one leaves that as it is.",
        "Zones: PZ is peripheral, TZ transition and central, AS anterior stroma. Sides are the patient's. A "
        "lesion's size is the longest axial diameter of an outline drawn about its most conspicuous point.",
    ]
    return Assessment(summary=summary, warnings=warnings, tables=tables_of(findings, facts), notes=notes)


def _probability(findings: pl.DataFrame, facts: Facts) -> tuple[float | None, str]:
    if facts.obstacles:
        return None, outside_model(facts)
    score = facts.whole_gland_score
    if score is None:
        score = max(findings["score"].drop_nulls(), default=None)
    if score is None:
        return None, f"There is no scored lesion to judge by. {NOT_NEGATIVE}"
    return float(facts.patient_curve(score)), f"Calibrated on {facts.cohort}."


def _first_lesion(findings: pl.DataFrame) -> Measurement:
    places = (
        findings.drop_nulls("score").sort("score", descending=True).select("side", "zone", "level").rows()
    )
    return Measurement(
        title="First-ranked lesion",
        value=f"{places[0][0].capitalize()} {places[0][1]}, {places[0][2]}" if places else None,
        note="" if places else "No lesion has a score.",
        headline=True,
    )
