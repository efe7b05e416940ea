"""Embedding happens after a report is saved, so that nobody waits for it."""

from typing import Any

from django.dispatch import receiver

from webapp.catalog.models import Model
from webapp.jobs.kinds import job_kind
from webapp.jobs.models import Job, State
from webapp.jobs.queue import enqueue
from webapp.jobs.run import Run
from webapp.reports.versions import current_report_changed
from webapp.samples.models import Sample
from webapp.search import indexing


@receiver(current_report_changed)
def _queue_sample(sample: Sample, **signal: Any) -> None:
    enqueue("embed", clinic=sample.clinic_id, sample=sample)


@job_kind("embed", "quick", for_managers=True)
def embed_sample(run: Run) -> None:
    assert run.job.sample_id
    for model in indexing.index_sample(run.job.sample_id):
        pending = Job.objects.filter(
            kind="reembed", state__in=[State.QUEUED, State.RUNNING], arguments__model=str(model.id)
        )
        if indexing.needs_index(model) and not pending.exists():
            enqueue("reembed", model=str(model.id))
    with run.finishing():
        pass


@job_kind("reembed", "long", for_managers=True)
def embed_archive(run: Run) -> None:
    indexing.index_archive(Model.objects.get(id=run.job.arguments["model"]), run.report)
    with run.finishing():
        pass
