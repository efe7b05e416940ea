"""Brings back jobs whose message or worker was lost. Any number of workers may sweep at once."""

from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from analysis.run.supervisor import failure
from webapp.jobs import queue
from webapp.jobs.models import SILENCE_MEANS_DEAD, Job, State

MAX_INTERRUPTIONS = 3
RESEND_AFTER = timedelta(seconds=30)
RESENDS_PER_QUEUE = 20


def sweep(queues: list[str]) -> None:
    recover(Job.objects.filter(heartbeat_at__lt=Now() - SILENCE_MEANS_DEAD))
    for name in queues:
        _resend(name)


def recover(jobs: QuerySet[Job]) -> None:
    """Queue again those of `jobs` that were running, unless they keep taking their worker down."""
    running = jobs.filter(state=State.RUNNING)
    message = f"Its worker stopped {MAX_INTERRUPTIONS} times while running it. The server's log may say why."
    running.filter(interruptions__gte=MAX_INTERRUPTIONS - 1).update(
        state=State.FAILED, error=failure("worker_lost", message, retryable=True).error, finished_at=Now()
    )
    running.update(**queue.BACK_IN_QUEUE, interruptions=F("interruptions") + 1)


def _resend(name: str) -> None:
    """Only the front is sent again, so that a long queue does not fill the broker with copies."""
    front = Job.objects.filter(queue=name, state=State.QUEUED).order_by("queued_at")[:RESENDS_PER_QUEUE]
    overdue = Job.objects.filter(
        Q(sent_at=None) | Q(sent_at__lt=Now() - RESEND_AFTER), id__in=front.values("id")
    )
    for job in overdue.order_by("queued_at"):
        if not queue.send(job):
            return
