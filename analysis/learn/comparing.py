"""A candidate head against the current model, on the same held-back subjects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.core.cards import Comparison, Score
from analysis.learn.examples import Examples
from analysis.learn.head import Head, embed, unit_rows
from analysis.learn.retrieval import Cases, retrieval_scores
from analysis.stats.intervals import bootstrap

Array = NDArray[Any]

MAX_CASES_SEARCHED = 5000


def labels_by(head: Head | None, examples: Examples) -> Array:
    if head is None:
        return examples.machine_labels
    return head.relabel(examples.features, examples.machine_labels, np.ones(len(examples.labels)))[0]


def compare(candidate: Head, current: Head | None, examples: Examples, held: Array) -> list[Comparison]:
    comparisons = []
    labelled = examples.labels != ""
    if (labelled & held).any():
        scored = examples[labelled & held]
        right = [labels_by(head, scored) == scored.labels for head in (candidate, current)]
        commonest = np.unique(scored.labels, return_counts=True)[1].max() / len(scored.labels)
        comparisons.append(_paired("Labels right", right, scored.subjects, commonest, "findings"))
        rows = np.random.default_rng(0).permutation(np.flatnonzero(labelled))[:MAX_CASES_SEARCHED]
        searched = examples[rows]
        embeddings = [embed(searched.features, head) for head in (candidate, current)]
        comparisons += _searches(
            embeddings, searched.labels, searched.subjects, held[rows], "findings", "label"
        )
    known = np.isin(examples.outcomes, examples.teachable_outcomes())
    if (known & held).any():
        scored = examples[known]
        _, first, sample = np.unique(scored.samples, return_index=True, return_inverse=True)
        embeddings = [_sample_means(embed(scored.features, head), sample) for head in (candidate, current)]
        outcomes, subjects = scored.outcomes[first], scored.subjects[first]
        comparisons += _searches(embeddings, outcomes, subjects, held[known][first], "samples", "outcome")
    return comparisons


def _sample_means(embeddings: Array, sample: Array) -> Array:
    sums = np.zeros((sample.max() + 1, embeddings.shape[1]))
    np.add.at(sums, sample, embeddings)
    return unit_rows(sums)


def _searches(
    embeddings: list[Array], labels: Array, subjects: Array, held: Array, cases: str, alike: str
) -> list[Comparison]:
    if not held.any():
        return []
    (candidate, chance), (current, _) = (
        retrieval_scores(Cases(vectors[held], labels[held], subjects[held]), Cases(vectors, labels, subjects))
        for vectors in embeddings
    )
    return [
        _paired(
            f"Similar {cases} share the {alike}, {name}",
            [candidate[name], current[name]],
            subjects[held],
            chance[name].mean(),
            cases,
        )
        for name in candidate
    ]


def _paired(name: str, scores: list[Array], subjects: Array, chance: float, cases: str) -> Comparison:
    """Intervals resample the subjects, and then the cases of each, since there may be few of either."""
    groups = [np.flatnonzero(subjects == subject) for subject in np.unique(subjects)]

    def interval(values: Array) -> tuple[float, float]:
        random = np.random.default_rng(0)

        def mean(drawn: list[Array]) -> float:
            return float(
                values[
                    np.concatenate([rows[random.integers(len(rows), size=len(rows))] for rows in drawn])
                ].mean()
            )

        return bootstrap(groups, mean, rounds=500)

    measured_on = f"{len(subjects):,} {cases} of {len(groups)} held-back subjects"
    candidate, current = (
        Score(
            name=name, value=values.mean(), interval=interval(values), chance=chance, measured_on=measured_on
        )
        for values in scores
    )
    return Comparison(
        candidate=candidate, current=current, gain=interval(scores[0].astype(float) - scores[1])
    )
