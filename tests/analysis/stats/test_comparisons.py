import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.meta_analysis import effectsize_smd
from statsmodels.stats.multitest import multipletests

from analysis.stats.comparisons import difference_of, holm, mean_of

ROUNDS = 1500  # a coverage of 95% then reads 93.5% to 96.5%
sizes, seeds = st.integers(2, 12), st.integers(0, 1000)


def unpaired(first, second):
    return np.r_[first, np.full(len(second), np.nan)], np.r_[np.full(len(first), np.nan), second]


@given(sizes, sizes, seeds)
def test_separate_subjects_get_welchs_test(n1, n2, seed):
    random = np.random.default_rng(seed)
    first, second = random.normal(3, 4, n1), random.normal(0, 1, n2)
    ours, theirs = difference_of(*unpaired(first, second)), stats.ttest_ind(first, second, equal_var=False)
    assert (ours.p, *ours.interval) == pytest.approx((theirs.pvalue, *theirs.confidence_interval()))
    g, _ = effectsize_smd(first.mean(), first.std(ddof=1), n1, second.mean(), second.std(ddof=1), n2)
    assert ours.effect_size == pytest.approx(g) and (ours.n, ours.n_control, ours.pairs) == (n1, n2, 0)


@given(sizes, seeds)
def test_repeated_subjects_get_the_paired_test(n, seed):
    random = np.random.default_rng(seed)
    before = random.normal(50, 10, n)
    after = before + random.normal(2, 1, n)
    ours, theirs = difference_of(after, before), stats.ttest_rel(after, before)
    assert (ours.p, *ours.interval) == pytest.approx((theirs.pvalue, *theirs.confidence_interval()), rel=1e-5)


@pytest.mark.parametrize(("pairs", "alone"), [(5, 3), (8, 1), (3, 6)])
def test_partly_paired_intervals_cover(pairs, alone):
    random, covered = np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        subjects = random.normal(0, 2, pairs + 2 * alone)
        after, before = (subjects + random.normal(shift, 1, len(subjects)) for shift in (1, 0))
        after[:alone], before[-alone:] = np.nan, np.nan
        low, high = difference_of(after, before).interval
        covered += low <= 1 <= high
    assert 0.935 < covered / ROUNDS < 0.985  # with few pairs, the test errs on the safe side


@pytest.mark.parametrize("n", [2, 3, 8])
@pytest.mark.parametrize("share", [0.08, 0.5, 0.9])
def test_intervals_of_shares_cover_and_stay_in_range(n, share):
    random, means, differences = np.random.default_rng(1), 0, 0
    for first, second in 100 * random.beta(20 * share, 20 * (1 - share), (ROUNDS, 2, n)):
        low, high = mean_of(first, "percent").interval
        least, most = difference_of(*unpaired(first, second), "percent").interval
        assert 0 <= low < high <= 100 and -100 <= least < most <= 100
        means += low <= 100 * share <= high
        differences += least <= 0 <= most
    assert means / ROUNDS > 0.93 and differences / ROUNDS > 0.935


def test_intervals_of_counts_cover_and_stay_in_range():
    draws = np.random.default_rng(2).negative_binomial(8, 8 / 58, (ROUNDS, 4)).astype(float)
    lows, highs = np.transpose([mean_of(counts, "positive").interval for counts in draws])
    assert lows.min() == 0 and 0.93 < np.mean((lows <= 50) & (highs >= 50)) < 0.97


@pytest.mark.parametrize(
    ("first", "second", "value"), [([1.0], [2, 4], -2), ([0.3] * 3, [0.1] * 3, 0.2), ([], [1, 2], None)]
)
def test_too_few_or_identical_values_get_no_test(first, second, value):
    found = difference_of(*unpaired(first, second))
    assert (found.value, found.interval, found.p) == (value and pytest.approx(value), None, None)


@settings(max_examples=8)  # statsmodels collects garbage on each call
@given(st.lists(st.floats(0, 1), min_size=1, max_size=10))
def test_holm(p_values):
    assert holm([None, *p_values]) == [None, *map(pytest.approx, multipletests(p_values, method="holm")[1])]
