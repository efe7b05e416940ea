"""The state of the queues, for the page and the metrics alike. It holds nothing of any sample."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, Min, Q, Sum
from django.db.models.functions import Now

from webapp.jobs.models import Job, State, Worker
from webapp.jobs.queue_names import QUEUES


@dataclass(frozen=True)
class QueueStatus:
    name: str
    slots: int
    running: int
    waiting: int
    oldest: datetime | None


def queues() -> list[QueueStatus]:
    return [
        QueueStatus(
            name,
            Worker.objects.slots(name),
            Job.objects.filter(queue=name, state=State.RUNNING).count(),
            **Job.objects.waiting(name).aggregate(waiting=Count("id"), oldest=Min("queued_at")),
        )
        for name in QUEUES
    ]


def endings(within: timedelta) -> list[dict[str, Any]]:
    """The `count` and total `time` of the jobs that ended, by `kind`, `state` and error `code`."""
    ended = Job.objects.filter(finished_at__gt=Now() - within)
    time = Sum(F("finished_at") - F("started_at"), filter=Q(started_at__isnull=False), default=timedelta(0))
    rows = ended.values("kind", "state", code=F("error__code")).annotate(count=Count("id"), time=time)
    return [dict(row) for row in rows.order_by("kind", "state")]
