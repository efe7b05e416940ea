"""k-means that can be saved and reused, with a choice of k, its stability, and agreement with classes.

It is OpenCV's, since importing scikit-learn would take twice as long as all the clustering of a slide.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_FITTED_ROWS = 20_000
MAX_TRIAL_ROWS = 2_000  # for choosing k and for stability
CHOICES_OF_K = range(2, 9)
STABILITY_ROUNDS = 10
_ROWS_AT_ONCE = 50_000
_MAX_ITERATIONS, _SETTLED = 100, 0.01  # a centre's last move, in standard deviations of the points


@dataclass(frozen=True)
class Clustering:
    """Centres, from the largest cluster down, in the space of `(features - mean) / scale`."""

    mean: NDArray[Any]
    scale: NDArray[Any]
    centres: NDArray[Any]

    def scaled(self, features: NDArray[Any]) -> NDArray[np.float32]:
        return np.asarray((features - self.mean) / self.scale, np.float32)

    def assign(self, features: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Each row's cluster, from 0, and its distance from that centre."""
        clusters, distances = np.zeros(len(features), np.intp), np.zeros(len(features), np.float32)
        for start in range(0, len(features), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            points = self.scaled(features[rows])
            clusters[rows] = _nearest(points, self.centres)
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
    which `feature_weights` then multiply. A row with twice the weight is fitted twice as often.
    """
    rows = sample_rows(len(features), MAX_FITTED_ROWS, seed)
    sample = features[rows].astype(np.float64)
    spread = sample.std(0) if standardize else np.ones(sample.shape[1])
    space = Clustering(
        sample.mean(0), np.where(spread > 1e-6, spread, 1.0) / np.asarray(feature_weights), np.zeros(0)
    )
    points = space.scaled(sample if weights is None else sample[_in_proportion(weights[rows])])
    silhouettes = {} if k else _silhouettes(points, seed)
    centres = _kmeans(points, k or max(silhouettes, key=silhouettes.__getitem__, default=1), seed, starts=10)
    sizes = np.bincount(_nearest(space.scaled(sample), centres), minlength=len(centres))
    order = np.argsort(-sizes, kind="stable")
    return Clustering(space.mean, space.scale, centres[order].astype(np.float64)), silhouettes


def stability(
    clustering: Clustering, features: NDArray[Any], weights: NDArray[Any] | None = None, seed: int = 0
) -> tuple[list[float], list[float]]:
    """Refit on resampled rows: each round's adjusted Rand index, and each cluster's mean Jaccard index."""
    rng = np.random.default_rng(seed)
    rows = sample_rows(len(features), MAX_TRIAL_ROWS, seed)
    points, own = clustering.scaled(features[rows]), clustering.assign(features[rows])[0]
    k = len(clustering.centres)
    indices, overlaps = [], []
    for trial in range(STABILITY_ROUNDS):
        drawn = rng.integers(len(rows), size=len(rows))
        if weights is not None:
            drawn = drawn[_in_proportion(weights[rows[drawn]])]
        table = contingency(own, _nearest(points, _kmeans(points[drawn], k, trial, starts=3)), (k, k))
        indices.append(adjusted_rand_index(table))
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


def adjusted_rand_index(table: NDArray[Any]) -> float:
    """Of a contingency table (Hubert and Arabie, 1985): 1 where the groups are the same, and 0 by chance."""
    both, rows, columns, pairs = (
        float(np.sum(counts * (counts - 1.0))) for counts in (table, table.sum(1), table.sum(0), table.sum())
    )
    if both == rows == columns:
        return 1.0
    expected = rows * columns / pairs
    return (both - expected) / ((rows + columns) / 2 - expected)


def _in_proportion(weights: NDArray[Any]) -> NDArray[np.intp]:
    """As many rows as there are, each as often as its weight asks, by systematic resampling."""
    return np.asarray(np.searchsorted(np.cumsum(weights), (np.arange(len(weights)) + 0.5) * weights.mean()))


def _nearest(points: NDArray[Any], centres: NDArray[Any]) -> NDArray[np.intp]:
    return np.asarray(((centres**2).sum(1) - 2 * points @ centres.T).argmin(1))


def _distinct(points: NDArray[Any]) -> int:
    """Rows that differ only by rounding count once."""
    return len(np.unique((points @ np.sqrt(np.arange(2.0, points.shape[1] + 2))).round(2)))


def _kmeans(points: NDArray[Any], k: int, seed: int, starts: int) -> NDArray[Any]:
    """The centres, of which there are no more than distinct points."""
    if (k := min(k, _distinct(points))) == 1:  # OpenCV would take a lone row for a column of points
        return np.asarray(points.mean(0, keepdims=True))
    cv2.setRNGSeed(seed + 1)  # this thread's alone
    until = (
        cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS,
        _MAX_ITERATIONS,
        _SETTLED * float(points.std()),
    )
    return np.asarray(cv2.kmeans(points, k, np.zeros(0, np.int32), until, starts, cv2.KMEANS_PP_CENTERS)[2])


def _silhouettes(points: NDArray[Any], seed: int) -> dict[int, float]:
    points = points[sample_rows(len(points), MAX_TRIAL_ROWS, seed)]
    squares = (points**2).sum(1)
    distances = np.sqrt(np.maximum(squares + squares[:, None] - 2 * points @ points.T, 0))
    return {
        k: mean_silhouette(distances, _nearest(points, _kmeans(points, k, seed, starts=3)))
        for k in CHOICES_OF_K
        if k < _distinct(points)
    }


def mean_silhouette(distances: NDArray[Any], clusters: NDArray[np.intp]) -> float:
    """Rousseeuw's (1987), from the distances between all rows. A row that is alone in its cluster has 0."""
    is_member = clusters[:, None] == np.unique(clusters)
    totals, sizes = distances @ is_member.astype(distances.dtype), is_member.sum(0)
    fellows = is_member @ sizes - 1
    within = totals[is_member] / np.maximum(fellows, 1)
    between = np.where(is_member, np.inf, totals / sizes).min(1)
    return float(np.mean((fellows > 0) * (between - within) / np.maximum(within, between)))
