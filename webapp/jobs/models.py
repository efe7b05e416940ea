from datetime import timedelta
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from webapp.accounts.models import Clinic, ClinicData, User
from webapp.common.models import Record
from webapp.samples.models import Sample

SILENCE_MEANS_DEAD = timedelta(seconds=30)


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


class Job(Record):
    """The truth about a piece of work. A Celery message carries only its id."""

    kind = models.CharField(max_length=20)
    queue = models.CharField(max_length=20)
    clinic = models.ForeignKey(Clinic, models.PROTECT, null=True)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    sample = models.ForeignKey(Sample, models.CASCADE, null=True, related_name="jobs")
    arguments = models.JSONField(default=dict)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    stage = models.CharField(max_length=200, default="")
    progress = models.FloatField(default=0)
    output = models.JSONField(default=dict)
    error = models.JSONField(null=True)

    attempt = models.PositiveIntegerField(default=0)
    interruptions = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    queued_at = models.DateTimeField(db_default=Now())
    sent_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                fields=["queue", "queued_at"], condition=Q(state__in=UNFINISHED), name="unfinished_jobs"
            )
        ]

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED

    def place_in_queue(self) -> int | None:
        """1 for the next job to start."""
        if self.state != State.QUEUED:
            return None
        return (
            Job.objects.filter(queue=self.queue, state=State.QUEUED, queued_at__lt=self.queued_at).count() + 1
        )

    def lacks_worker(self) -> bool:
        return (
            not self.is_finished and not Worker.objects.alive().filter(queues__contains=self.queue).exists()
        )


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> Self:
        return self.filter(seen_at__gt=Now() - SILENCE_MEANS_DEAD)


class Worker(models.Model):
    name = models.CharField(max_length=300, primary_key=True)
    queues = models.JSONField()
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
