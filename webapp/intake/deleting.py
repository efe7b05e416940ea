"""Deleting a sample, with all that was made from it."""

from django.core.exceptions import PermissionDenied
from django.db import transaction

from webapp.accounts import audit
from webapp.accounts.models import User
from webapp.samples import deletions
from webapp.samples.models import Sample, folder_of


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
    # A job that finishes locks itself and then its sample, so the same order is kept here.
    list(sample.jobs.select_for_update().order_by("created_at"))
    if not Sample.objects.select_for_update().filter(id=sample.id):
        return
    if reason := refusal(sample, user):
        raise PermissionDenied(reason)
    signed = sample.reports.filter(signature__isnull=False).values_list("signature__digest", flat=True)
    audit.record(user, "deleted a sample", sample.clinic_id, sample=sample.id, signed_reports=list(signed))
    deletions.schedule([folder_of(sample.id), *sample.files.values_list("key", flat=True)])
    sample.delete()
