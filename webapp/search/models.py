from django.db import models
from pgvector.django import HalfVectorField

from webapp.accounts.models import Clinic
from webapp.catalog.models import Model
from webapp.reports.models import Finding, Result
from webapp.samples.models import Sample


class SampleEmbedding(models.Model):
    """The mean of a result's embeddings. The row also says that its findings have theirs."""

    model = models.ForeignKey(Model, models.CASCADE, db_index=False)
    result = models.ForeignKey(Result, models.CASCADE)
    vector = HalfVectorField(null=True)  # none where nothing was found

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "result"], name="one_embedding_per_result")]

    def __str__(self) -> str:
        return f"{self.result_id} under {self.model_id}"


class Embedding(models.Model):
    """A finding under one model. The clinic and the sample are repeated here, for the index scan to test."""

    model = models.ForeignKey(Model, models.CASCADE, db_index=False)
    finding = models.ForeignKey(Finding, models.CASCADE)
    clinic = models.ForeignKey(Clinic, models.CASCADE, db_index=False)
    sample = models.ForeignKey(Sample, models.CASCADE)
    vector = HalfVectorField()

    class Meta:
        indexes = [models.Index(fields=["model", "clinic"])]

    def __str__(self) -> str:
        return f"{self.finding_id} under {self.model_id}"
