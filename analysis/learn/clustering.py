"""k-means that can be saved and reused, with a choice of k, its stability, and agreement with classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_FITTED_ROWS = 20_000
MAX_TRIAL_ROWS = 2_000  # for choosing k and for stability
CHOICES_OF_K = range(2, 9)
STABILITY_ROUNDS = 10
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Clustering:
    """Centres, from the largest cluster down, in the space of `(features - mean) / scale`."""

    mean: NDArray[Any]
    scale: NDArray[Any]
    centres: NDArray[Any]

    def scaled(self, features: NDArray[Any]) -> NDArray[np.float32]:
        return np.asarray((features - self.mean) / self.scale, np.float32)

    def assign(self, features: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Each row's cluster, from 0, and its distance from that centre.

        Written out, as saved centres would otherwise cost a second for importing scikit-learn.
        """
        clusters, distances = np.zeros(len(features), np.intp), np.zeros(len(features), np.float32)
        for start in range(0, len(features), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            points = self.scaled(features[rows])
            clusters[rows] = ((self.centres**2).sum(1) - 2 * points @ self.centres.T).argmin(1)
            distances[rows] = np.linalg.norm(points - self.centres[clusters[rows]], axis=1)
        return clusters, distances


def sample_rows(count: int, most: int, seed: int = 0) -> NDArray[np.intp]:
    return np.sort(np.random.default_rng(seed).choice(count, min(count, most), replace=False))


def fit_clusters(
    features: NDArray[Any],
    k: int | None = None,
    *,
    weights: NDArray[Any] | None = None,
    standardize: bool = True,
    feature_weights: ArrayLike = 1.0,
    seed: int = 0,
) -> tuple[Clustering, dict[int, float]]:
    """Cluster the rows, and give the silhouette of each k that was tried when `k` is None.

    There are never more clusters than distinct rows. `standardize` gives every feature the same spread,
    which `feature_weights` then multiply.
    """
    rows = sample_rows(len(features), MAX_FITTED_ROWS, seed)
    sample = features[rows].astype(np.float64)
    spread = sample.std(0) if standardize else np.ones(sample.shape[1])
    space = Clustering(
        sample.mean(0), np.where(spread > 1e-6, spread, 1.0) / np.asarray(feature_weights), np.zeros(0)
    )
    points, weights = space.scaled(sample), None if weights is None else weights[rows]
    silhouettes = {} if k else _silhouettes(points, weights, seed)
    k = min(k or max(silhouettes, key=silhouettes.__getitem__, default=1), _distinct(points))
    fitted = _kmeans(points, k, weights, seed, starts=10)
    order = np.argsort(-np.bincount(fitted.labels_, minlength=k), kind="stable")
    return Clustering(space.mean, space.scale, fitted.cluster_centers_[order].astype(np.float64)), silhouettes


def stability(
    clustering: Clustering, features: NDArray[Any], weights: NDArray[Any] | None = None, seed: int = 0
) -> tuple[list[float], list[float]]:
    """Refit on resampled rows: each round's adjusted Rand index, and each cluster's mean Jaccard index."""
    from sklearn.metrics import adjusted_rand_score

    rng = np.random.default_rng(seed)
    rows = sample_rows(len(features), MAX_TRIAL_ROWS, seed)
    points, own = clustering.scaled(features[rows]), clustering.assign(features[rows])[0]
    k = len(clustering.centres)
    indices, overlaps = [], []
    for trial in range(STABILITY_ROUNDS):
        drawn = rng.integers(len(rows), size=len(rows))
        drawn_weights = None if weights is None else weights[rows[drawn]]
        again = _kmeans(points[drawn], min(k, _distinct(points[drawn])), drawn_weights, trial, starts=3)
        assigned = again.predict(points)
        indices.append(float(adjusted_rand_score(own, assigned)))
        table = contingency(own, assigned, (k, k))
        overlaps.append((table / np.maximum(table.sum(0) + table.sum(1)[:, None] - table, 1)).max(1))
    return indices, np.mean(overlaps, axis=0).tolist()


def contingency(rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]) -> NDArray[np.intp]:
    """Unlike scikit-learn's `contingency_matrix`, it keeps the rows and columns that are empty."""
    cells = rows.astype(np.intp) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def match_clusters(table: NDArray[Any]) -> tuple[dict[int, int], float]:
    """The best one-to-one match of clusters (rows) to classes (columns), and the share that it gets right."""
    from scipy.optimize import linear_sum_assignment

    clusters, classes = linear_sum_assignment(table, maximize=True)
    match = dict(zip(clusters.tolist(), classes.tolist(), strict=True))
    return match, float(table[clusters, classes].sum() / max(table.sum(), 1))


def _distinct(points: NDArray[Any]) -> int:
    """Rows that differ only by rounding count once."""
    return len(np.unique((points @ np.sqrt(np.arange(2.0, points.shape[1] + 2))).round(2)))


def _kmeans(points: NDArray[Any], k: int, weights: NDArray[Any] | None, seed: int, starts: int) -> Any:
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=starts, random_state=seed).fit(points, sample_weight=weights)


def _silhouettes(points: NDArray[Any], weights: NDArray[Any] | None, seed: int) -> dict[int, float]:
    from sklearn.metrics import pairwise_distances, silhouette_score

    rows = sample_rows(len(points), MAX_TRIAL_ROWS, seed)
    points, weights = points[rows], None if weights is None else weights[rows]
    distances = pairwise_distances(points)
    return {
        k: float(
            silhouette_score(distances, _kmeans(points, k, weights, seed, 3).labels_, metric="precomputed")
        )
        for k in CHOICES_OF_K
        if k < _distinct(points)
    }
