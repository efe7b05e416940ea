from datetime import timedelta
from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Case, Exists, Func, OuterRef, Q, Subquery, Sum, When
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

    def with_standing(self) -> Self:
        """Adds `place_in_queue`, 1 for the next to start, and `lacks_worker`."""
        turn, queue = OuterRef("turn"), OuterRef("queue")
        earlier = Q(turn__lt=turn) | Q(turn=turn, queued_at__lt=OuterRef("queued_at"))
        ahead = Job.objects.filter(earlier, queue=queue, state=State.QUEUED).values(
            n=Func(1, function="count")
        )
        return self.annotate(
            place_in_queue=Case(When(state=State.QUEUED, then=Subquery(ahead) + 1)),
            lacks_worker=Q(~Exists(Worker.objects.able(queue)), state=State.QUEUED),
        )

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

    def standing(self) -> Any:
        return Job.objects.filter(id=self.id).with_standing().first()


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> Self:
        return self.filter(seen_at__gt=Now() - SILENCE_MEANS_DEAD)

    def able(self, queue: str | OuterRef) -> Self:
        return self.alive().filter(queues__contains=[queue], free_bytes__gte=MIN_FREE_BYTES)

    def slots(self, queue: str) -> int:
        """How many of the queue's jobs can run at once."""
        return int(self.able(queue).aggregate(total=Sum("concurrency", default=0))["total"])


class Worker(models.Model):
    name = models.CharField(max_length=300, primary_key=True)
    queues = ArrayField(models.CharField(max_length=20))
    concurrency = models.PositiveSmallIntegerField(default=1)
    free_bytes = models.BigIntegerField(default=MIN_FREE_BYTES)
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
