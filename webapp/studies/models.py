from typing import Self

from django.db import models
from django.db.models import Func, OuterRef, Subquery
from django.db.models.functions import Lower

from analysis.core.contract import Analysis
from analysis.core.registry import get_analysis
from webapp.accounts.models import Clinic, ClinicData, User
from webapp.common.models import Record
from webapp.samples.models import Sample

MAX_NAME_LENGTH = 120


class StudyQuerySet(ClinicData["Study"]):
    def with_sample_count(self) -> Self:
        members = Member.objects.filter(study=OuterRef("id")).values(n=Func(1, function="count"))
        return self.annotate(sample_count=Subquery(members))


class Study(Record):
    """A named set of one clinic's samples, all of one analysis. A sample may be in several."""

    clinic = models.ForeignKey(Clinic, models.PROTECT, db_index=False)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    analysis = models.CharField(max_length=40)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    control = models.CharField(
        max_length=200, blank=True, help_text="The group that the others are compared with."
    )
    plate_map = models.JSONField(default=dict)  # by well: the cells that it adds to that well's sample

    objects = StudyQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint("clinic", "analysis", Lower("name"), name="one_study_per_name")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def declared(self) -> Analysis:
        return get_analysis(self.analysis)


class Member(models.Model):
    """A sample in a study, with what only the study knows of it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="members", db_index=False)
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="memberships")
    columns = models.JSONField(default=dict)  # text by name: a dose, a well, a visit, the lab's own value
    origin = models.CharField(max_length=64, blank=True)  # a keyed hash of the paths that a manifest gave

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "sample"], name="once_in_a_study")]

    def __str__(self) -> str:
        return str(self.sample)
