import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score
from sklearn.utils import compute_sample_weight

from analysis.learn.clustering import (
    adjusted_rand_index,
    contingency,
    fit_clusters,
    match_clusters,
    mean_silhouette,
    stability,
)


def blobs(sizes):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    return 12 * np.eye(len(sizes))[classes] + np.random.default_rng(0).normal(
        size=(len(classes), len(sizes))
    ), classes


def test_k_is_found_and_clusters_are_numbered_by_size_whatever_the_units():
    features, classes = blobs([120, 90, 60, 30])
    features[:, 0] *= 1000
    clustering, silhouettes = fit_clusters(features)
    assert list(silhouettes) == [2, 3, 4, 5, 6, 7, 8]
    assert clustering.assign(features)[0].tolist() == classes.tolist()


def test_real_groups_are_stable_and_cuts_through_noise_are_not():
    features, _ = blobs([100, 100, 100])
    indices, overlaps = stability(fit_clusters(features, 3)[0], features)
    assert min(indices) == min(overlaps) == 1
    noise = np.random.default_rng(0).normal(size=(300, 8))
    assert np.mean(stability(fit_clusters(noise, 3)[0], noise)[0]) < 0.5


@pytest.mark.parametrize(("rows", "k", "expected"), [(1, None, 1), (1, 3, 1), (2, None, 1), (2, 5, 2)])
def test_there_are_never_more_clusters_than_distinct_rows(rows, k, expected):
    assert len(fit_clusters(np.repeat(np.eye(2)[:rows], 3, axis=0), k)[0].centres) == expected


def test_balancing_finds_a_rare_class_that_plain_k_means_misses():
    rng = np.random.default_rng(0)
    features = np.concatenate([rng.uniform(0, 10, 2000), rng.uniform(16, 17, 10)])[:, None]
    rare = np.arange(2010) >= 2000
    assert (fit_clusters(features, 2)[0].assign(features)[0] == rare).mean() < 0.7
    weights = compute_sample_weight("balanced", rare)
    assert (fit_clusters(features, 2, weights=weights)[0].assign(features)[0] == rare).all()


def test_one_row_is_one_cluster():
    assert fit_clusters(np.array([[1.0, 2, 3]]), 2)[0].centres.shape == (1, 3)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=30))
def test_the_adjusted_rand_index_is_scikit_learns(pairs):
    rows, columns = np.array(pairs).T
    index = adjusted_rand_index(contingency(rows, columns, (4, 3)))
    assert index == pytest.approx(adjusted_rand_score(rows, columns))


def test_the_silhouette_is_scikit_learns():
    features, classes = blobs([30, 20, 1, 9])
    classes[:5] = 5
    silhouette = mean_silhouette(pairwise_distances(features), classes)
    assert silhouette == pytest.approx(silhouette_score(features, classes))


def test_two_clusters_cannot_match_one_class():
    assert match_clusters(np.array([[50, 10], [30, 0], [5, 5]])) == ({0: 0, 2: 1}, 0.55)
