import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.learn.examples import Examples
from analysis.learn.head import embed, unit_rows
from analysis.learn.retrieval import Cases, retrieval_scores
from analysis.stats.intervals import bootstrap, poisson, wilson


def test_wilsons_interval_has_its_known_values():
    assert wilson(38, 41) == pytest.approx((0.8057, 0.9748), abs=1e-4)
    assert wilson(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


@pytest.mark.parametrize("count", [0, 1, 10, 2500])
def test_a_count_lies_196_standard_deviations_from_each_end_of_its_interval(count):
    low, high = poisson(count)
    assert (low + 1.96 * low**0.5, high - 1.96 * high**0.5) == pytest.approx((count, count), abs=0.01)


def test_the_bootstrap_of_a_mean_agrees_with_its_standard_error():
    values = np.random.default_rng(0).normal(size=400)
    low, high = bootstrap(list(values), np.mean)
    assert (high - low) / 2 == pytest.approx(1.96 * values.std() / 20, rel=0.1)


def test_retrieval_scores_leave_out_the_querys_own_subject():
    angles = np.radians([1, 10, 20, 30, 40])
    archive = Cases(
        np.column_stack([np.cos(angles), np.sin(angles)]), np.array(list("ababa")), np.array(list("qwxyz"))
    )
    scores, chance = retrieval_scores(Cases(np.array([[1.0, 0]]), np.array(["a"]), np.array(["q"])), archive)
    assert {name: values[0] for name, values in scores.items()} == {
        "R@1": 0,
        "P@10": 0.5,
        "MAP@10": (1 / 2 + 2 / 4) / 4,
    }
    assert chance["R@1"][0] == 0.5


def test_random_embeddings_score_what_chance_says():
    random = np.random.default_rng(0)
    cases = Cases(
        unit_rows(random.normal(size=(2000, 32))), random.choice(3, 2000, p=[0.6, 0.3, 0.1]), np.arange(2000)
    )
    scores, chance = retrieval_scores(cases, cases)
    for name in scores:
        assert scores[name].mean() == pytest.approx(chance[name].mean(), abs=0.025)


def test_long_features_keep_their_cosines_when_shortened_for_search():
    random = np.random.default_rng(0)
    features = unit_rows(random.normal(size=(50, 4)) @ random.normal(size=(4, 600)))
    embeddings = embed(features, None)
    assert (
        embeddings.shape == (50, 128) and abs(embeddings @ embeddings.T - features @ features.T).mean() < 0.08
    )


@given(st.lists(st.tuples(st.integers(0, 15), st.booleans()), min_size=1, max_size=80))
def test_no_subject_is_split_and_none_that_the_current_model_saw_is_held_back(rows):
    subjects, is_unseen = (
        np.array([f"s{subject}" for subject, _ in rows]),
        np.array([unseen for _, unseen in rows]),
    )
    labels = np.full(len(rows), "a")
    held = Examples(
        np.zeros((len(rows), 1)),
        labels,
        labels,
        np.ones(len(rows)),
        labels,
        subjects,
        subjects,
        is_unseen,
        labels,
    ).held_back()
    assert not set(subjects[held]) & set(subjects[~held]) and is_unseen[held].all()
