import base64
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.crypto import salted_hmac

from webapp.accounts.models import Clinic, ClinicData
from webapp.common.models import Record


class WebhookQuerySet(ClinicData["Webhook"]):
    def visible_to(self, user: Any) -> Self:
        return self.managed_by(user)


class Webhook(Record):
    clinic = models.ForeignKey(Clinic, models.CASCADE, related_name="webhooks")
    url = models.CharField(max_length=2000)
    for_jobs = models.BooleanField(default=True, help_text="Analyses, imports and trainings that end.")
    for_reports = models.BooleanField(default=True, help_text="Reports that are signed or rejected.")
    is_paused = models.BooleanField(default=False, help_text="Its messages wait.")

    objects = WebhookQuerySet.as_manager()

    @property
    def secret(self) -> str:
        key = salted_hmac("webhook", self.id.hex, algorithm="sha256").digest()
        return f"whsec_{base64.b64encode(key).decode()}"


class State(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def due(self) -> Self:
        return self.filter(state=State.PENDING, due_at__lte=Now(), webhook__is_paused=False)


class Delivery(Record):
    """A message to one webhook. Triggers add these, so that one commits with the change that it tells of."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    type = models.CharField(max_length=40)
    ids = models.JSONField()
    state = models.CharField(max_length=10, choices=State, db_default=State.PENDING)
    due_at = models.DateTimeField(db_default=Now())
    failures = models.PositiveSmallIntegerField(db_default=0)  # since it was last queued
    attempts = models.JSONField(db_default=models.Value([], models.JSONField()))  # [{at, status, outcome}]

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "-created_at"], name="webhook_log"),
            models.Index(fields=["due_at"], condition=Q(state="pending"), name="due_deliveries"),
        ]
