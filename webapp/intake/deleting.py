"""Deleting a sample, with all that was made from it."""

from django.core.exceptions import PermissionDenied
from django.db import transaction

from webapp.accounts import audit
from webapp.accounts.models import User
from webapp.intake import traces
from webapp.intake.amending import lock_with_jobs
from webapp.samples import deletions, uploads
from webapp.samples.models import Sample, Upload, folder_of
from webapp.studies.models import Study


def refusal(sample: Sample, user: User) -> str:
    """Why the user may not delete it, or nothing."""
    if user.is_administrator:
        return ""
    if sample.reports.filter(signature__isnull=False).exists():
        return "It has a signed report, so only an administrator may delete it."
    if sample.user_id != user.id and not user.manages(sample.clinic_id):
        return "Only its sender or a manager may delete it."
    return ""


@transaction.atomic
def delete_sample(sample: Sample, user: User) -> None:
    """A job that is running loses its row, stops, and clears its own files."""
    sample = lock_with_jobs(sample)
    if reason := refusal(sample, user):
        raise PermissionDenied(reason)
    signed = sample.reports.filter(signature__isnull=False).values_list("signature__digest", flat=True)
    audit.record(user, "deleted a sample", sample.clinic_id, sample=sample.id, signed_reports=list(signed))
    id, files = sample.id, list(sample.files.all())
    deletions.schedule([folder_of(id), *(file.key for file in files)])
    traces.forget_inspections(files)
    traces.forget_imports(sample, files)
    studies = list(sample.memberships.values_list("study", flat=True))
    sample.delete()
    audit.forget_sample(id, sample.accession)
    # A study of one patient may be named after them.
    emptied = Study.objects.filter(id__in=studies, members=None)
    uploads.discard_all(Upload.objects.filter(archived__study__in=emptied))
    emptied.delete()
