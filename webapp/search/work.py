"""Embedding happens after a report is saved, so that nobody waits for it."""

from pathlib import Path
from typing import Any
from uuid import UUID

from django.dispatch import receiver

from analysis.core.registry import analyses
from webapp.accounts.models import User
from webapp.catalog.current import current_model, model_folder, starter_model
from webapp.catalog.models import Model
from webapp.jobs.kinds import job_kind
from webapp.jobs.models import Job
from webapp.jobs.queue import enqueue
from webapp.jobs.run import Run
from webapp.reports.looking_again import laid_out, unless_refused
from webapp.reports.models import LISTED_FROM_THE_START, Result
from webapp.reports.sightings import findings_seen
from webapp.reports.versions import current_report_changed
from webapp.samples.models import Sample
from webapp.search import indexing


@receiver(current_report_changed)
def _queue_sample(sample: Sample, **signal: Any) -> None:
    enqueue("embed", clinic=sample.clinic_id, sample=sample)


@receiver(findings_seen)
def _embed_sightings(result: Result, **signal: Any) -> None:
    indexing.embed_sightings(result)


@job_kind("embed", "quick", for_managers=True)
def embed_sample(run: Run) -> None:
    sample = run.job.sample
    assert sample
    embedded_by, in_use = indexing.index_sample(sample.id), current_model(sample.clinic_id, sample.analysis)
    # The clinic's own model is left out where other weights made the report, as before a promotion.
    left_out = [in_use] if embedded_by and in_use not in embedded_by else []
    for model in [*filter(indexing.needs_index, embedded_by), *left_out]:
        _queue_archive(model)
    with run.finishing():
        pass


def catch_up_with_starters() -> None:
    """After an upgrade, embed under each new starter the results that the one before it made."""
    for analysis in analyses():
        if Result.objects.filter(sample__analysis=analysis).exists():
            starter = starter_model(analysis)
            if indexing.unembedded(starter).exists():
                _queue_archive(starter)


def _queue_archive(model: Model, user: User | None = None, clinic: UUID | None = None) -> None:
    if not Job.objects.waiting("long").filter(kind="reembed", arguments__model=str(model.id)).exists():
        enqueue("reembed", user=user, clinic=clinic, model=str(model.id))


@job_kind("reembed", "long", for_managers=True)
def embed_archive(run: Run) -> None:
    model = Model.objects.get(id=run.job.arguments["model"])
    weights = model_folder(model, run.scratch)
    # A job that was queued before an upgrade may name a starter whose weights are gone.
    is_done = model.is_replaced or indexing.index_archive(
        model, run.report, lambda result: _described_again(run, result, weights)
    )
    with run.finishing():
        if not is_done:
            _queue_archive(model, run.job.user, run.job.clinic_id)


def _described_again(run: Run, result: Result, weights: Path) -> indexing.Described:
    import numpy as np

    findings = result.findings.filter(LISTED_FROM_THE_START).order_by("position")
    places = list(findings.values("source", "x", "y", "frame"))
    with unless_refused(), laid_out(run, result, weights) as arguments:
        out = arguments["root"].with_name("features.npy")
        whole = run.in_child("describe_again", arguments | {"places": places, "out": out}, watch=run.check)
        return np.load(out), whole
    return np.zeros((len(places), 0)), None
