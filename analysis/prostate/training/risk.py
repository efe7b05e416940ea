"""What PSA density and age add to the odds of significant cancer, from a table of men without images."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from analysis.prostate.model import RiskModel, risk_factors


def fit_risk_models(men: Sequence[tuple[float, float, float]], outcomes: Sequence[int]) -> list[RiskModel]:
    """From each man's gland volume in mL, PSA in ng/mL and age in years: a model for either, and for both.

    The images already show the volume, so each is a logistic regression less that on the volume alone.
    """

    def fitted(with_psa: bool, with_age: bool) -> RiskModel:
        rows = [
            risk_factors(ml, psa if with_psa else None, age if with_age else None) for ml, psa, age in men
        ]
        values = np.array([list(row.values()) for row in rows])
        regression = LogisticRegression(C=100, solver="newton-cholesky").fit(values, outcomes)
        weights = dict(zip(rows[0], regression.coef_[0], strict=True))
        return RiskModel(weights=weights, intercept=regression.intercept_[0])

    volume = fitted(False, False)
    return [
        RiskModel(
            weights={name: weight - volume.weights.get(name, 0) for name, weight in model.weights.items()},
            intercept=model.intercept - volume.intercept,
        )
        for model in (fitted(True, False), fitted(False, True), fitted(True, True))
    ]
