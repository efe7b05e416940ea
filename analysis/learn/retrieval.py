"""How well a search finds cases of the query's own class, among other subjects' cases."""

from dataclasses import dataclass

import numpy as np

from analysis.core.arrays import Array

DEPTH = 10
QUERIES_PER_BLOCK = 512


@dataclass(frozen=True)
class Cases:
    embeddings: Array  # unit rows
    labels: Array
    subjects: Array


def retrieval_scores(queries: Cases, archive: Cases) -> tuple[dict[str, Array], dict[str, Array]]:
    """R@1, P@10 and MAP@10 for each query, and what a random order would score.

    MAP@10 sums the precision at each hit in the first ten, and divides by ten, or by the number of
    candidates where there are fewer.
    """
    hits, candidates, relevant = [], [], []
    for start in range(0, len(queries.labels), QUERIES_PER_BLOCK):
        block = slice(start, start + QUERIES_PER_BLOCK)
        allowed = queries.subjects[block, None] != archive.subjects
        right = allowed & (queries.labels[block, None] == archive.labels)
        similarity = np.where(allowed, queries.embeddings[block] @ archive.embeddings.T, -np.inf)
        hits.append(
            np.take_along_axis(right, np.argsort(-similarity, axis=1, kind="stable")[:, :DEPTH], axis=1)
        )
        candidates.append(allowed.sum(axis=1))
        relevant.append(right.sum(axis=1))
    hit, total, good = np.concatenate(hits), np.concatenate(candidates).clip(1), np.concatenate(relevant)
    ranks, depth = np.arange(1, hit.shape[1] + 1), np.minimum(total, DEPTH)
    scores = {
        "R@1": hit[:, 0].astype(float),
        "P@10": hit.sum(axis=1) / depth,
        "MAP@10": (hit * hit.cumsum(axis=1) / ranks).sum(axis=1) / depth,
    }
    share = good / total
    # Given a hit at some rank, each earlier rank is one with this probability.
    share_of_rest = (good - 1).clip(0) / (total - 1).clip(1)
    precision_at_hit = (1 + (ranks - 1) * share_of_rest[:, None]) / ranks * (ranks <= depth[:, None])
    return scores, {"R@1": share, "P@10": share, "MAP@10": share * precision_at_hit.sum(axis=1) / depth}
