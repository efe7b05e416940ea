import numpy as np
import pytest

from analysis.stats.agreement import bland_altman
from analysis.stats.assays import NoCurve, fit_dose_response, z_prime

DOSES = np.repeat([0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10], 3)


def responses(ec50, noise=0.0, seed=0):
    return 90 - 70 * DOSES**1.3 / (ec50**1.3 + DOSES**1.3) + np.random.default_rng(seed).normal(0, noise, 24)


def test_z_prime():
    assert z_prime(np.array([98.0, 100, 102]), np.array([9.0, 10, 11])) == pytest.approx(1 - 3 * 3 / 90)
    assert z_prime(np.array([98.0]), np.array([9.0, 10])) is None


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_known_curve_is_recovered(unit):
    curve = fit_dose_response(DOSES * unit, responses(0.2))
    found = (curve.baseline, curve.plateau, curve.ec50 / unit, curve.hill_slope)
    assert found == pytest.approx((90, 20, 0.2, 1.3), rel=1e-4)


def test_the_interval_of_an_ec50_covers():
    intervals = [fit_dose_response(DOSES, responses(0.2, 5, seed)).ec50_interval for seed in range(100)]
    assert 89 <= sum(low <= 0.2 <= high for low, high in intervals) <= 99


@pytest.mark.parametrize(
    ("values", "reason"), [(responses(1e9, 5), "not clearly change"), (responses(60, 0.5), "midpoint")]
)
def test_an_ec50_that_the_data_do_not_hold_is_withheld(values, reason):
    with pytest.raises(NoCurve, match=reason):
        fit_dose_response(DOSES, values)


def test_limits_of_agreement():
    found = bland_altman(np.array([1.0, 2, 3, 4, 5]), np.arange(5))
    assert (found.bias, *found.limits) == pytest.approx((3, -0.099, 6.099), abs=1e-3)
    assert found.bias_interval == pytest.approx((1.037, 4.963), abs=1e-3)


def test_limits_of_agreement_hold_single_samples_where_subjects_have_several():
    random, subjects = np.random.default_rng(0), np.repeat(np.arange(500), 4)
    differences = random.normal(2, 3, 500)[subjects] + random.normal(0, 4, 2000)
    assert bland_altman(differences, subjects).limits == pytest.approx((2 - 9.8, 2 + 9.8), abs=0.6)
