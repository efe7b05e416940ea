"""A candidate head against the current model, on the same held-back subjects."""

import numpy as np

from analysis.core.arrays import Array
from analysis.core.cards import Comparison, Score
from analysis.core.lab_labels import counts_as
from analysis.learn.examples import Examples
from analysis.learn.head import Head, embed, unit_rows
from analysis.learn.retrieval import Cases, retrieval_scores
from analysis.stats.intervals import bootstrap

MAX_CASES_SEARCHED = 5000


def labels_by(head: Head | None, examples: Examples) -> Array:
    """The labels that a report would give, were this head in use."""
    if head is None:
        return examples.machine_labels
    labels = np.array(list(map(counts_as, examples.machine_labels)), object)
    order = np.argsort(examples.samples, kind="stable")
    for rows in np.split(order, np.unique(examples.samples[order], return_index=True)[1][1:]):
        features, kind = examples.features[rows], "".join(examples.input_kinds[rows[:1]])
        counted, _ = head.relabel(features, labels[rows].astype(str), examples.confidence[rows], kind)
        labels[rows] = head.refine(features, counted, kind)
    return labels.astype(str)


def compare(candidate: Head, current: Head | None, examples: Examples, held: Array) -> list[Comparison]:
    comparisons = []
    labelled = examples.labels != ""
    if (labelled & held).any():
        scored = examples[labelled & held]
        given = [labels_by(head, examples[held])[labelled[held]] for head in (candidate, current)]
        comparisons.append(labels_right(given, scored.labels, scored.subjects))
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


def labels_right(given: list[Array], truth: Array, subjects: Array) -> Comparison:
    """`given` has the candidate's labels and the current model's. Chance is to give the commonest."""
    commonest = np.unique(truth, return_counts=True)[1].max() / len(truth)
    return paired("Labels right", [labels == truth for labels in given], subjects, commonest, "findings")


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
        paired(
            f"Similar {cases} share the {alike}, {name}",
            [candidate[name], current[name]],
            subjects[held],
            chance[name].mean(),
            cases,
        )
        for name in candidate
    ]


def paired(name: str, scores: list[Array], subjects: Array, chance: float, cases: str) -> Comparison:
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
