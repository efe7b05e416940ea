"""The report's figures and words, from the lesions as corrected."""

import polars as pl

from analysis.core.result import Assessment, Measurement, QualityWarning, Table
from analysis.prostate.labels import LABELS, SUSPICIOUS
from analysis.prostate.parameters import ProstateParameters
from analysis.prostate.report.facts import Facts

NOT_NEGATIVE = (
    "That is not a negative study: the search misses cancers, and a radiologist must read the images."
)


def summarize(findings: pl.DataFrame, facts: Facts, parameters: ProstateParameters) -> Assessment:
    psa = parameters.psa
    warnings = list(facts.warnings)
    probability, note = _probability(findings, facts)
    if facts.obstacles:
        warnings.append(QualityWarning(code="outside_model", message=note))
    called = findings.filter(pl.col("label") == SUSPICIOUS)
    suspicious = called.height
    if not suspicious:
        lead = "No lesion is called suspicious." if findings.height else "No lesion is listed."
        lead = lead if facts.searched or findings.height else "Lesions were not searched for."
        warnings.append(QualityWarning(code="no_lesion", message=f"{lead} {NOT_NEGATIVE}"))
    if probability is not None and called["score"].null_count():
        message = "A suspicious lesion has no score, so the probability leaves it out. Score it as a point."
        warnings.append(QualityWarning(code="unscored_lesion", message=message))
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
    sequences = Table(
        key="sequences",
        headline=True,
        title="Sequences used",
        header=["Sequence", "Source"],
        rows=[[title, origin] for title, origin in facts.origins.items()],
    )
    notes = [
        "Significant cancer is ISUP grade group 2 or higher. A probability is no PI-RADS score or grade.",
        f"Probabilities were calibrated on {facts.cohort}. They do not carry over to men who were selected "
        "otherwise, and they do not use PSA.",
        f"A lesion is called suspicious from a probability of {facts.threshold:.2f}. Excluding a lesion "
        "takes it out of the patient's probability; relabelling or adding one leaves that as it is.",
        "Zones: PZ is peripheral, TZ transition and central, AS anterior stroma. Sides are the patient's. A "
        "lesion's size is the longest axial diameter of an outline drawn about its most conspicuous point.",
    ]
    tables = [sequences] if findings.is_empty() else [_lesion_table(findings), sequences]
    if facts.series:
        caption = "To use another, analyse the study again with t2_series, adc_series or dwi_series."
        rows: list[list[str | int | float | None]] = [[*pair] for pair in facts.series.items()]
        tables.append(
            Table(key="series", title="All series", caption=caption, header=["Series", "Content"], rows=rows)
        )
    return Assessment(summary=summary, warnings=warnings, tables=tables, notes=notes)


def _probability(findings: pl.DataFrame, facts: Facts) -> tuple[float | None, str]:
    if facts.obstacles:
        return None, f"The model cannot judge this study: {'; '.join(facts.obstacles)}."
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


def _lesion_table(findings: pl.DataFrame) -> Table:
    titles = {label.value: label.title for label in LABELS}
    shown = findings.select(
        pl.col("lesion").cast(pl.String).fill_null("added"),
        pl.col("label").replace(titles),
        pl.col("probability").round(2),
        "side",
        "zone",
        "level",
        "series",
        "image",
        pl.col("size_mm", "adc").round().cast(pl.Int64),
    )
    return Table(
        key="lesions",
        headline=True,
        title="Lesions, most suspicious first",
        header=[
            *("Lesion", "Label", "Probability", "Side", "Zone", "Level"),
            *("Series", "Image", "Size, mm", "ADC, µm²/s"),
        ],
        rows=[list(row) for row in shown.iter_rows()],
        keys=findings["key"].to_list(),
    )
