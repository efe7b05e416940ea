"""Gathering what reviewers have said into training examples."""

import random
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from analysis.core.labels import Label, assignable
from webapp.learning.training_set import TrainingSet
from webapp.reports.models import Finding, Report, Status
from webapp.reports.tables import stored_features
from webapp.samples.models import Sample

if TYPE_CHECKING:
    from analysis.learn.examples import Examples

FINDINGS_PER_OUTCOME = 50


@dataclass(frozen=True)
class _Row:
    position: int
    machine_label: str
    label: str = ""


def examples_in(training_set: TrainingSet, *, with_features: bool) -> "Examples":
    """Without features, they serve to count what there is."""
    import numpy as np

    from analysis.learn.examples import Examples

    subjects, seen = training_set.subjects(), set(training_set.model.trained_subjects)
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    features = []
    for report, rows in _rows(training_set):
        sample, made_by = report.sample, report.result.model
        # Where a model that was rolled back gave the labels, the starter's own are not known.
        is_comparable = made_by.is_starter or not training_set.model.is_starter
        columns["labels"] += [row.label for row in rows]
        columns["machine_labels"] += [row.machine_label for row in rows]
        outcome = (
            ""
            if _label_named_by(sample, assignable(training_set.model.labels))
            else sample.outcome.casefold()
        )
        columns["outcomes"] += [outcome] * len(rows)
        columns["samples"] += [sample.id.hex] * len(rows)
        columns["subjects"] += [subjects[sample.id]] * len(rows)
        columns["is_unseen"] += [is_comparable and subjects[sample.id] not in seen] * len(rows)
        if with_features and rows:
            features.append(stored_features(report.result, [row.position for row in rows]))
    texts = ("labels", "machine_labels", "outcomes", "samples", "subjects")
    return Examples(
        features=np.concatenate(features) if features else np.zeros((len(columns["labels"]), 0)),
        is_unseen=np.array(columns["is_unseen"], bool),
        **{name: np.array(columns[name], str) for name in texts},
    )


def _rows(training_set: TrainingSet) -> list[tuple[Report, list[_Row]]]:
    usable = Finding.objects.filter(
        result__in=[r.result_id for r in training_set.reports], is_added=False, is_excluded=False
    ).exclude(choice__is_kept=False)
    findings, known = defaultdict(list), assignable(training_set.model.labels)
    for result, position, label, reviewed_label in (
        usable.order_by("result", "position")
        .values_list("result", "position", "label", "reviewed_label")
        .iterator(10_000)
    ):
        findings[result].append(_Row(position, label, reviewed_label))
    return [
        (report, _examples_of(report, findings[report.result_id], known)) for report in training_set.reports
    ]


def _examples_of(report: Report, findings: list[_Row], known: list[Label]) -> list[_Row]:
    labels = {label.value for label in known}
    # Where the analysis gave no answer, as for want of a scale, its features cannot give one either.
    reviewed = [row for row in findings if row.label and row.machine_label in labels]
    rest = [row for row in findings if not row.label]
    random.Random(report.sample_id.int).shuffle(rest)
    if label := _label_named_by(report.sample, known):
        return reviewed + [
            _Row(row.position, row.machine_label, label) for row in rest[:FINDINGS_PER_OUTCOME]
        ]
    if report.status == Status.APPROVED:
        # The signature accepts the labels that were left alone; enough are taken to balance the changed ones.
        lacking = max(0, sum(1 if row.label != row.machine_label else -1 for row in reviewed))
        reviewed += [
            _Row(r.position, r.machine_label, r.machine_label)
            for r in rest[:lacking]
            if r.machine_label in labels
        ]
        rest = rest[lacking:]
    return reviewed + (rest[:FINDINGS_PER_OUTCOME] if report.sample.outcome else [])


def _label_named_by(sample: Sample, labels: list[Label]) -> str:
    """An outcome that is one of the analysis's labels holds for the sample's findings."""
    outcome = sample.outcome.casefold()
    named = (label.value for label in labels if outcome in (label.value.casefold(), label.title.casefold()))
    return next(named, "")
