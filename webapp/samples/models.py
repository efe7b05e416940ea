import re
from pathlib import Path
from typing import Any, Self
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower, Upper
from django.utils.crypto import salted_hmac

from analysis.core.contract import Analysis
from analysis.core.registry import get_analysis
from webapp.accounts.models import Clinic, ClinicData, User, UserData
from webapp.common.models import Record


def subject_code(clinic_id: object, patient_id: str) -> str:
    """A pseudonym that only this installation's key can make. Clinics number their patients apart."""
    digest = salted_hmac("subject", f"{clinic_id} {patient_id.strip().upper()}", algorithm="sha256")
    return f"P-{digest.hexdigest()[:12].upper()}"


def is_derived_code(subject: str) -> bool:
    """Whether `subject_code` made it, from the files."""
    return bool(re.fullmatch(r"P-[0-9A-F]{12}", subject))


def folder_of(sample_id: UUID) -> str:
    """Where storage holds all that was made from the sample."""
    return f"samples/{sample_id.hex[:2]}/{sample_id}"


class SampleQuerySet(ClinicData["Sample"]):
    def duplicates(self, clinic_id: Any, digest: str) -> Self:
        return self.filter(clinic=clinic_id, digest=digest).order_by("created_at")

    def with_same_accession(self, sample: "Sample") -> Self:
        """The clinic's other samples under its accession."""
        same = self.filter(clinic=sample.clinic_id, accession__iexact=sample.accession).exclude(accession="")
        return same.exclude(id=sample.id).order_by("created_at")

    def of_same_subject(self, sample: "Sample") -> Self:
        """The sample, its subject's other samples, and copies of its files under any code.

        A code is matched in every clinic, since a subject may be seen in two.
        """
        same = Q(id=sample.id) | Q(digest=sample.digest)
        return self.filter(same | Q(subject__iexact=sample.subject) if sample.subject else same)


class Sample(Record):
    clinic = models.ForeignKey(Clinic, models.PROTECT, db_index=False)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    analysis = models.CharField(max_length=40)
    name = models.CharField(max_length=200)
    accession = models.CharField(max_length=64, blank=True)
    subject = models.CharField(max_length=64, blank=True, help_text="A pseudonymous code, never a name.")
    group = models.CharField(max_length=64, blank=True)
    outcome = models.CharField(max_length=64, blank=True)
    requester = models.CharField(max_length=200, blank=True, help_text="Who asked for the test.")
    is_imported = models.BooleanField(default=False)
    digest = models.CharField(max_length=64, db_index=True)  # of the files' contents
    idempotency_key = models.CharField(max_length=200, blank=True)
    request_digest = models.CharField(max_length=64, blank=True)

    objects = SampleQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["clinic", "-created_at"]),
            models.Index(Upper("accession"), name="sample_accession"),
            models.Index(Upper("subject"), name="sample_subject"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["user", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="one_sample_per_key",
            )
        ]

    def __str__(self) -> str:
        return self.accession or self.name

    @property
    def declared(self) -> Analysis:
        return get_analysis(self.analysis)


class UploadQuerySet(UserData["Upload"]):
    def visible_to(self, user: Any) -> Self:
        """Once a sample has taken a file, its sender has it only while they are in that clinic."""
        in_reach = Q(sample=None) | Q(sample__clinic__in=Clinic.objects.visible_to(user))
        return super().visible_to(user).filter(in_reach)


class Upload(Record):
    """A file. It is its sender's own until a sample takes it, and from then on the clinic's."""

    user = models.ForeignKey(User, models.PROTECT, null=True)
    sample = models.ForeignKey(Sample, models.CASCADE, null=True, related_name="files")
    name = models.CharField(max_length=1000)
    size = models.BigIntegerField()
    received = models.BigIntegerField(default=0)
    digest = models.CharField(max_length=64, blank=True)
    is_dicom = models.BooleanField(default=False, null=True)  # null for a zip that cannot be looked into
    metadata = models.TextField(blank=True)  # as a tus client gave it; dropped when a sample takes the file
    key = models.CharField(max_length=200, blank=True)  # in storage, once it is whole
    changed_at = models.DateTimeField(auto_now=True)

    objects = UploadQuerySet.as_manager()

    @property
    def future_key(self) -> str:
        return f"originals/{self.id.hex[:2]}/{self.id}"

    @property
    def partial_path(self) -> Path:
        return Path(settings.FILE_UPLOAD_TEMP_DIR) / f"{self.id}.part"


class PendingDeletion(models.Model):
    """A stored file or folder to delete. A row can commit with a change, where a deletion cannot."""

    prefix = models.CharField(max_length=200)
    due_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(prefix__regex=r"^\w+/\w"), name="never_everything")]

    def __str__(self) -> str:
        return self.prefix


class PresetQuerySet(ClinicData["Preset"]):
    pass


class Preset(Record):
    """The scale, rate and the like of one of a clinic's microscopes."""

    clinic = models.ForeignKey(Clinic, models.CASCADE)
    analysis = models.CharField(max_length=40)
    name = models.CharField(max_length=80)
    parameters = models.JSONField()

    objects = PresetQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint("clinic", "analysis", Lower("name"), name="one_preset_per_name")
        ]
