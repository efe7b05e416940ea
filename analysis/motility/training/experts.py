"""Fitting the three experts. Labels, where there are any, only name the clusters afterwards."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

from analysis.core.arrays import Floats, Integers
from analysis.motility.experts.dtw import dtw
from analysis.motility.experts.segments import FEATURES, Segments
from analysis.motility.experts.voting import (
    INTERMEDIATE,
    NON_PROGRESSIVE,
    PROGRESSIVE,
    Experts,
    anomaly_scores,
)
from analysis.motility.parameters import WHO_PROGRESSIVE_UM_S

MIN_CELLS_A_CLUSTER = 3
_SEGMENTS_A_CELL = 12  # so that slow cells, which stay longest in view, do not take over
_MAX_REPEATS = 10
_MEDOID_SAMPLE = 700
_PROGRESS_WEIGHT = 4.0  # against the four measures of shape, which say much the same
_STARTS = 10


def fit_experts(
    cells: Sequence[Segments], labels: Sequence[str | None], clusters: int = 3, anomaly_share: float = 0.05
) -> Experts:
    rng = np.random.default_rng(0)
    picks = [np.linspace(0, len(cell) - 1, min(len(cell), _SEGMENTS_A_CELL)).astype(int) for cell in cells]
    picks = picks if any(labels) else _balanced(cells, picks)
    features, on_axis, to_end = (
        np.concatenate([getattr(cell, view)[pick] for cell, pick in zip(cells, picks, strict=True)])
        for view in ("features", "on_axis", "to_end")
    )
    mean, scale = features.mean(axis=0), np.maximum(features.std(axis=0), 0.02)
    scale[FEATURES.index("net progress")] /= _PROGRESS_WEIGHT
    by_kinematics = KMeans(clusters, n_init=_STARTS, random_state=0).fit((features - mean) / scale)
    by_axis = KMeans(clusters, n_init=_STARTS, random_state=0).fit(on_axis)
    sample = rng.permutation(to_end)[:_MEDOID_SAMPLE]
    apart = np.concatenate([dtw(rows, sample) for rows in np.array_split(sample, len(sample) // 8 + 1)])
    medoids = sample[k_medoids(apart, clusters, rng)]

    progress = by_kinematics.cluster_centers_[:, FEATURES.index("net progress")]
    order = np.argsort(progress)
    reference = np.argsort(order)[by_kinematics.labels_]
    segment_labels = np.repeat([label or "" for label in labels], [len(pick) for pick in picks])
    experts = Experts(
        names=_names(reference, segment_labels, clusters),
        feature_mean=mean.tolist(),
        feature_scale=scale.tolist(),
        kinematics=by_kinematics.cluster_centers_[order].tolist(),
        axis=by_axis.cluster_centers_[align(reference, by_axis.labels_, clusters)].tolist(),
        dtw=medoids[align(reference, dtw(to_end, medoids).argmin(axis=1), clusters)].tolist(),
        progressive_um_s=None if any(labels) else WHO_PROGRESSIVE_UM_S,  # a lab's labels draw their own line
    )
    usual = np.array([anomaly_scores(distances) for distances in experts.distances(cells)])
    experts.limits = np.maximum(np.quantile(usual, 1 - anomaly_share, axis=0), 1e-3).tolist()
    return experts


def _balanced(cells: Sequence[Segments], picks: list[Integers]) -> list[Integers]:
    """Repeat the few cells that make no progress, or else their cluster would take in the slowest that do."""
    slow = np.array([cell.gain(WHO_PROGRESSIVE_UM_S).mean() < 0.5 for cell in cells])
    counts = np.array([len(pick) for pick in picks])
    repeats = int(np.clip(round(counts[~slow].sum() / max(counts[slow].sum(), 1)), 1, _MAX_REPEATS))
    return [np.tile(pick, repeats if is_slow else 1) for pick, is_slow in zip(picks, slow, strict=True)]


def align(reference: Integers, other: Integers, clusters: int) -> Integers:
    """For each reference cluster, the other expert's cluster such that they agree most."""
    together = np.zeros((clusters, clusters))
    np.add.at(together, (reference, other), 1)
    return np.asarray(linear_sum_assignment(together, maximize=True)[1])


def k_medoids(apart: Floats, clusters: int, rng: np.random.Generator) -> Integers:
    """Partitioning around medoids: swap one at a time for the best other point, while that helps."""
    results = []
    for _ in range(_STARTS):
        medoids, cost = rng.choice(len(apart), clusters, replace=False), np.inf
        while True:
            for slot in range(clusters):
                others = apart[np.delete(medoids, slot)].min(axis=0)
                medoids[slot] = np.minimum(apart, others).sum(axis=1).argmin()
            cost, before = apart[medoids].min(axis=0).sum(), cost
            if cost >= before:
                break
        results.append((cost, medoids))
    return np.asarray(min(results, key=lambda result: result[0])[1])


def _names(members: Integers, labels: NDArray[np.str_], clusters: int) -> list[str]:
    if not (labels != "").any():
        return [NON_PROGRESSIVE, *[INTERMEDIATE] * (clusters - 2), PROGRESSIVE]
    names = []
    for cluster in range(clusters):
        seen, counts = np.unique(labels[(members == cluster) & (labels != "")], return_counts=True)
        names.append(str(seen[counts.argmax()]) if len(seen) else INTERMEDIATE)
    return names
