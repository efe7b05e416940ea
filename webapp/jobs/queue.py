"""Putting jobs on the queue, and taking them off."""

import logging
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now
from kombu.exceptions import OperationalError

from webapp.accounts import audit
from webapp.accounts.models import User
from webapp.common.errors import Conflict
from webapp.jobs.broker import RUN_JOB, app
from webapp.jobs.kinds import KINDS
from webapp.jobs.models import UNFINISHED, Job, State
from webapp.samples.models import Sample

logger = logging.getLogger(__name__)

BACK_IN_QUEUE = {"state": State.QUEUED, "stage": "", "progress": 0, "error": None, "sent_at": None}


def enqueue(
    kind: str,
    *,
    user: User | None = None,
    clinic: UUID | None = None,
    sample: Sample | None = None,
    **arguments: Any,
) -> Job:
    # An archive of thousands must not hold up today's samples.
    queue = "long" if kind == "analyze" and sample and sample.is_imported else KINDS[kind].queue
    job = Job.objects.create(
        kind=kind, queue=queue, user=user, clinic_id=clinic, sample=sample, arguments=arguments
    )
    transaction.on_commit(lambda: send(job))
    return job


def send(job: Job) -> bool:
    try:
        with app.connection_for_write(transport_options={"max_retries": 0}) as connection:
            app.send_task(RUN_JOB, [str(job.id)], queue=job.queue, connection=connection, ignore_result=True)
    except OperationalError as error:
        logger.warning("The broker is away, so job %s waits for the sweeper: %s", job.id, error)
        return False
    Job.objects.filter(id=job.id, state=State.QUEUED).update(sent_at=Now())
    return True


def cancel(job: Job, user: User) -> None:
    """A worker that runs the job sees the new state at its next heartbeat, and stops."""
    changed = _change(job, user, "cancelled a job", UNFINISHED, state=State.CANCELLED, finished_at=Now())
    if not changed and job.state != State.CANCELLED:
        raise Conflict(f"The job has {job.state} already.")


def retry(job: Job, user: User) -> None:
    fresh = BACK_IN_QUEUE | {"interruptions": 0, "queued_at": Now(), "started_at": None, "finished_at": None}
    if not _change(job, user, "retried a job", (State.FAILED, State.CANCELLED), **fresh):
        raise Conflict("Only a failed or cancelled job can be retried.")
    send(job)


@transaction.atomic
def _change(job: Job, user: User, action: str, states: tuple[State, ...], **changes: Any) -> bool:
    if KINDS[job.kind].for_managers and job.clinic_id:
        user.must_manage(job.clinic_id)
    changed = Job.objects.filter(id=job.id, state__in=states).update(**changes)
    if changed:
        audit.record(user, action, job.clinic_id, sample=job.sample_id, kind=job.kind)
    job.refresh_from_db()
    return bool(changed)
