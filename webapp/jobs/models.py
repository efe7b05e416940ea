from datetime import timedelta
from typing import Any, Self

from django.db import models
from django.db.models import Q, Sum
from django.db.models.functions import Now

from webapp.accounts.models import Clinic, ClinicData, User
from webapp.common.models import Record
from webapp.samples.models import Sample

SILENCE_MEANS_DEAD = timedelta(seconds=30)
MIN_FREE_BYTES = 256 * 1024**2  # with less scratch space, a worker takes no job


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


class JobQuerySet(ClinicData["Job"]):
    def visible_to(self, user: Any) -> Self:
        """A clinic's jobs, and a user's own that belong to no clinic."""
        return self.filter(Q(clinic__in=Clinic.objects.visible_to(user)) | Q(clinic=None, user=user))

    def waiting(self, queue: str) -> Self:
        """In the order in which they will start."""
        return self.filter(queue=queue, state=State.QUEUED).order_by("turn", "queued_at")

    def ready(self) -> Self:
        return self.filter(state=State.QUEUED, not_before__lte=Now())


class Job(Record):
    """The truth about a piece of work. A Celery message only tells a worker to take the next."""

    kind = models.CharField(max_length=20)
    queue = models.CharField(max_length=20)
    clinic = models.ForeignKey(Clinic, models.PROTECT, null=True)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    sample = models.ForeignKey(Sample, models.CASCADE, null=True, related_name="jobs")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="parts")
    arguments = models.JSONField(default=dict)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    stage = models.CharField(max_length=200, default="")
    progress = models.FloatField(default=0)
    output = models.JSONField(default=dict)
    error = models.JSONField(null=True)

    attempt = models.PositiveIntegerField(default=0)
    interruptions = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    turn = models.BigIntegerField(default=0)  # each clinic has one job in a turn
    queued_at = models.DateTimeField(db_default=Now())
    not_before = models.DateTimeField(db_default=Now())
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["queue", "turn", "queued_at"], condition=Q(state="queued"), name="waiting"),
            models.Index(fields=["queue", "clinic", "turn"], condition=Q(state="queued"), name="last_turn"),
            models.Index(fields=["heartbeat_at"], condition=Q(state="running"), name="running"),
            models.Index(fields=["finished_at"], name="finished"),
        ]

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED

    def place_in_queue(self) -> int | None:
        """1 for the next job to start."""
        if self.state != State.QUEUED:
            return None
        ahead = Q(turn__lt=self.turn) | Q(turn=self.turn, queued_at__lt=self.queued_at)
        return Job.objects.waiting(self.queue).filter(ahead).count() + 1

    def lacks_worker(self) -> bool:
        return self.state == State.QUEUED and not Worker.objects.slots(self.queue)


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> Self:
        return self.filter(seen_at__gt=Now() - SILENCE_MEANS_DEAD)

    def slots(self, queue: str) -> int:
        """How many of the queue's jobs can run at once."""
        able = self.alive().filter(queues__contains=queue, free_bytes__gte=MIN_FREE_BYTES)
        return int(able.aggregate(total=Sum("concurrency", default=0))["total"])


class Worker(models.Model):
    name = models.CharField(max_length=300, primary_key=True)
    queues = models.JSONField()
    concurrency = models.PositiveSmallIntegerField(default=1)
    free_bytes = models.BigIntegerField(default=MIN_FREE_BYTES)
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
