"""Gathering what reviewers have said into training examples."""

import random
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.db import transaction
from django.db.models import BooleanField, ExpressionWrapper, Q

from analysis.core.lab_labels import counts_as
from analysis.core.labels import Label, assignable
from analysis.core.registry import get_analysis
from webapp.jobs.run import Run
from webapp.learning.training_set import TrainingSet
from webapp.reports import sightings
from webapp.reports.looking_again import unless_refused
from webapp.reports.models import LISTED_FROM_THE_START, Finding, Report, Result, Sighting, Status
from webapp.reports.tables import stored_features
from webapp.samples.models import Sample

if TYPE_CHECKING:
    from analysis.learn.examples import Examples

FINDINGS_PER_OUTCOME = 50
SECONDS_TO_LOOK_AGAIN = 3600  # in one training; the next goes on from there


@dataclass(frozen=True)
class _Row:
    id: UUID
    position: int
    machine_label: str
    confidence: float
    label: str
    needs_sighting: bool  # the weights in use stored no features of it


def examples_in(training_set: TrainingSet, *, with_features: bool) -> "Examples":
    """Without features, they serve to count what there is."""
    import numpy as np

    from analysis.learn.examples import Examples

    model, known = training_set.model, assignable(training_set.labels)
    subjects, seen, answers = (
        training_set.subjects(),
        set(model.trained_subjects),
        {one.value for one in known},
    )
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    features: list[Any] = []
    for report, rows in _rows(training_set):
        sample, made_by = report.sample, report.result.model
        if with_features:
            rows, own = _with_features(report, rows, training_set)
            features += own
        # Where a model that was rolled back gave the labels, the starter's own are not known.
        is_comparable = (
            made_by.is_starter or not model.is_starter or made_by.feature_space != model.feature_space
        )
        columns["labels"] += [row.label for row in rows]
        columns["machine_labels"] += [row.machine_label for row in rows]
        columns["confidence"] += [row.confidence * (row.machine_label in answers) for row in rows]
        outcome = "" if _label_named_by(sample, known) else sample.outcome.casefold()
        columns["outcomes"] += [outcome] * len(rows)
        columns["input_kinds"] += [_input_kind(report) if with_features and rows else ""] * len(rows)
        columns["samples"] += [sample.id.hex] * len(rows)
        columns["subjects"] += [subjects[sample.id]] * len(rows)
        columns["is_unseen"] += [is_comparable and subjects[sample.id] not in seen] * len(rows)
    texts = ("labels", "machine_labels", "outcomes", "samples", "subjects", "input_kinds")
    return Examples(
        features=np.stack(features) if features else np.zeros((len(columns["labels"]), 0)),
        confidence=np.array(columns["confidence"], float),
        is_unseen=np.array(columns["is_unseen"], bool),
        **{name: np.array(columns[name], str) for name in texts},
    )


def _input_kind(report: Report) -> str:
    """From a copy of the result, so that thousands of documents are not kept."""
    return Result.objects.only("document_json").get(id=report.result_id).document.input_kind


def look_at_unseen(run: Run, training_set: TrainingSet, weights: Path) -> None:
    """Have the weights in use look at the examples that other weights found, newest first."""
    model, deadline = training_set.model, time.monotonic() + SECONDS_TO_LOOK_AGAIN
    for report, rows in _rows(training_set) if get_analysis(model.analysis).can_revisit else []:
        wanted = Finding.objects.filter(id__in=[row.id for row in rows if row.needs_sighting])
        findings = list(wanted.exclude(sightings__feature_space=model.feature_space).defer("thumbnail"))
        if not findings or time.monotonic() > deadline:
            continue
        run.report("Looking again at earlier samples", 0)
        with unless_refused():
            seen = sightings.look_at(run, report.result, findings, weights)
            with transaction.atomic():
                if Sample.objects.filter(id=report.sample_id).select_for_update(no_key=True):
                    sightings.keep(report.result, model, list(zip(findings, seen, strict=True)))


def _with_features(
    report: Report, rows: list[_Row], training_set: TrainingSet
) -> tuple[list[_Row], list[Any]]:
    """The rows that the weights in use have seen, with the labels that those gave them."""
    import numpy as np

    stored = [row for row in rows if not row.needs_sighting]
    features = list(stored_features(report.result, [row.position for row in stored])) if stored else []
    others = {row.id: row for row in rows if row.needs_sighting}
    space = training_set.model.feature_space
    sighted = Sighting.objects.filter(
        finding__in=others, feature_space=space, label__in=training_set.teaching_labels
    )
    for seen in sighted.order_by("id"):
        stored.append(replace(others[seen.finding_id], machine_label=seen.label, confidence=seen.confidence))
        features.append(np.frombuffer(seen.features, "<f2"))
    return stored, features


def _rows(training_set: TrainingSet) -> list[tuple[Report, list[_Row]]]:
    results = {report.result_id: report.result for report in training_set.reports}
    usable = (
        Finding.objects.filter(result__in=results, is_excluded=False)
        .exclude(choice__is_kept=False)
        .filter(LISTED_FROM_THE_START | ~Q(reviewed_label=""))
    )
    lacks_features = ExpressionWrapper(
        Q(is_added=True) | Q(features__isnull=False, features=b""), BooleanField()
    )
    findings, values = defaultdict(list), {label.value for label in assignable(training_set.labels)}

    def standing(label: str) -> str:
        """A retired label counts as the one that it refined."""
        return label if label in values else counts_as(label)

    for result, id, position, label, confidence, reviewed_label, is_unseen in (
        usable.order_by("result", "position")
        .values_list("result", "id", "position", "label", "confidence", "reviewed_label", lacks_features)
        .iterator(10_000)
    ):
        is_unseen |= results[result].model.feature_space != training_set.model.feature_space
        findings[result].append(
            _Row(id, position, standing(label), confidence, standing(reviewed_label), is_unseen)
        )
    return [
        (report, _examples_of(report, findings[report.result_id], training_set))
        for report in training_set.reports
    ]


def _examples_of(report: Report, findings: list[_Row], training_set: TrainingSet) -> list[_Row]:
    from analysis.learn.examples import ANCHORS

    known, teaching = assignable(training_set.labels), training_set.teaching_labels
    labels = {label.value for label in known}
    reviewed = [row for row in findings if row.label in labels and row.machine_label in teaching]
    rest = [row for row in findings if not row.label]
    random.Random(report.sample_id.int).shuffle(rest)
    if label := _label_named_by(report.sample, known):
        return reviewed + [replace(row, label=label) for row in rest[:FINDINGS_PER_OUTCOME]]
    if report.status == Status.APPROVED:
        # The signature accepts the labels that were left alone; enough are taken to balance the changed ones.
        lacking = max(0, sum(1 if row.label != row.machine_label else -1 for row in reviewed))
        reviewed += [
            replace(row, label=row.machine_label) for row in rest[:lacking] if row.machine_label in labels
        ]
        rest = rest[lacking:]
    return reviewed + rest[: FINDINGS_PER_OUTCOME if report.sample.outcome else ANCHORS]


def _label_named_by(sample: Sample, labels: list[Label]) -> str:
    """An outcome that is one of the labels holds for the sample's findings."""
    outcome = sample.outcome.casefold()
    named = (label.value for label in labels if outcome in (label.value.casefold(), label.title.casefold()))
    return next(named, "")
