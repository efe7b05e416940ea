"""A plate assay's quality, and its dose-response curve."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, fdtrc, stdtrit

from analysis.core.arrays import Floats

MIN_DOSES = 4  # above zero: one for each of the curve's parameters
HILL_SLOPES = (0.1, 20.0)  # the range that is searched


def z_prime(positive: Floats, negative: Floats) -> float | None:
    """Zhang, Chung and Oldenburg (1999): from 0.5, a screen is excellent. Needs two wells of each control."""
    if min(len(positive), len(negative)) < 2 or positive.mean() == negative.mean():
        return None
    spread = positive.std(ddof=1) + negative.std(ddof=1)
    return float(1 - 3 * spread / abs(positive.mean() - negative.mean()))


@dataclass(frozen=True)
class DoseResponse:
    """The four-parameter logistic curve."""

    baseline: float  # at no dose
    plateau: float
    ec50: float
    hill_slope: float
    ec50_interval: tuple[float, float]  # 95%

    def __call__(self, doses: Floats) -> Floats:
        return _curve(np.array([self.baseline, self.plateau, np.log(self.ec50), self.hill_slope]), doses)


class NoCurve(Exception):
    """Says why the data give no EC50."""


def fit_dose_response(doses: Floats, responses: Floats) -> DoseResponse:
    """By least squares, with Wald's interval on the logarithm of the EC50. Doses may be 0."""
    from scipy.optimize import least_squares

    tested = np.log(np.unique(doses[doses > 0]))
    freedom = len(doses) - 4
    if len(tested) < MIN_DOSES or freedom < 1:
        raise NoCurve(f"It needs {MIN_DOSES} doses above zero, and {MIN_DOSES + 1} samples.")
    scale = float(responses.std())
    if not scale:
        raise NoCurve("The response does not change with the dose.")
    scaled = (responses - responses.mean()) / scale
    ends = [scaled[doses == dose].mean() for dose in (doses.min(), doses.max())]
    bounds = np.array(
        [(-np.inf, np.inf), (-np.inf, np.inf), (tested[0] - 10, tested[-1] + 10), HILL_SLOPES]
    ).T
    fits = (
        least_squares(lambda shape: _curve(shape, doses) - scaled, [*ends, middle, 1.0], bounds=bounds)
        for middle in np.quantile(tested, [0.2, 0.5, 0.8])
    )
    fit = min(fits, key=lambda one: one.cost)
    residual = max(2 * fit.cost / freedom, np.finfo(float).tiny ** 0.5)
    explained = (len(doses) - 2 * fit.cost) / 3
    if not fdtrc(3, freedom, explained / residual) < 0.05:  # the F-test against a flat line
        raise NoCurve("The response does not clearly change with the dose.")
    baseline, plateau, middle, hill_slope = fit.x
    if not tested[0] <= middle <= tested[-1]:
        raise NoCurve("The curve's midpoint lies outside the tested doses. Test a wider range.")
    _, strengths, directions = np.linalg.svd(fit.jac, full_matrices=False)
    variance = residual * ((directions[:, 2] / np.maximum(strengths, 1e-12)) ** 2).sum()
    reach = stdtrit(freedom, 0.975) * np.sqrt(variance)
    if reach > (tested[-1] - tested[0]) / 2:
        raise NoCurve("The doses do not pin the midpoint down. Test more of them, up to the plateau.")
    return DoseResponse(
        float(responses.mean() + scale * baseline),
        float(responses.mean() + scale * plateau),
        float(np.exp(middle)),
        float(hill_slope),
        (float(np.exp(middle - reach)), float(np.exp(middle + reach))),
    )


def _curve(shape: Floats, doses: Floats) -> Floats:
    baseline, plateau, log_ec50, hill_slope = shape
    with np.errstate(divide="ignore"):
        return np.asarray(baseline + (plateau - baseline) * expit(hill_slope * (np.log(doses) - log_ec50)))
