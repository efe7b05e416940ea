"""The patient's probability: from the images, then with PSA density and age where they are given."""

import polars as pl

from analysis.prostate.model import added_log_odds, risk_factors
from analysis.prostate.parameters import ProstateParameters
from analysis.prostate.report.facts import Facts

IMAGES = "The images"


def probability_steps(
    lesions: pl.DataFrame, facts: Facts, parameters: ProstateParameters
) -> dict[str, float]:
    """After each part is added, by what it then rests on. Empty where there is nothing to judge by."""
    score = facts.whole_gland_score
    if score is None:
        score = max(lesions["score"].drop_nulls(), default=None)
    if score is None or facts.obstacles:
        return {}
    psa, age = parameters.psa, parameters.age
    known: dict[str, tuple[float | None, float | None]] = {IMAGES: (None, None)}
    if facts.risk_models and psa is not None:
        known[f"{IMAGES} and PSA density"] = psa, None
    if facts.risk_models and age is not None:
        known[f"{IMAGES}{'' if psa is None else ', PSA density'} and age"] = psa, age
    added = {
        part: added_log_odds(facts.risk_models, risk_factors(facts.gland_ml, *known[part])) for part in known
    }
    return {part: float(facts.patient_curve(score, log_odds)) for part, log_odds in added.items()}
