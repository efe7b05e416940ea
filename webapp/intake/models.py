from django.db import models

from webapp.samples.models import Upload
from webapp.studies.models import Study


class ArchivedFile(models.Model):
    """Where an upload lay in a study's archive, so that a later manifest can name it without sending it."""

    upload = models.OneToOneField(Upload, models.CASCADE, primary_key=True, related_name="archived")
    study = models.ForeignKey(Study, models.CASCADE, related_name="archived_files")
    # For its path and each folder above it: a keyed hash, as paths can name a patient, and the number of
    # levels from there down to the file.
    places = models.JSONField()

    def __str__(self) -> str:
        return self.upload.name
