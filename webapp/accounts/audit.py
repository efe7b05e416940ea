"""The record of who viewed, downloaded, changed and signed what."""

from typing import Any
from uuid import UUID

from django.apps import apps

from webapp.accounts.models import AuditEntry, User

COMMAND_LINE = "(command line)"
# What an entry keeps once its sample is deleted. Any other detail could name the patient.
IMPERSONAL = frozenset(
    (
        "accession",
        "version",
        "revision",
        "digest",
        "signed_reports",
        "kind",
        "change",
        "label",
        "is_kept",
        "study",
    )
)


def record(
    user: User | None,
    action: str,
    clinic: UUID | None = None,
    *,
    sample: UUID | None = None,
    report: UUID | None = None,
    **details: Any,
) -> None:
    """An entry about a sample gets the accession that the sample has now."""
    if sample:
        # By name, since the samples' app is built on this one.
        samples = apps.get_model("samples", "Sample").objects.filter(id=sample)
        accession = samples.values_list("accession", flat=True).first()
        if accession is None:
            details = _impersonal(details)
        elif accession:
            details["accession"] = accession
    AuditEntry.objects.create(
        actor=user.username if user else COMMAND_LINE,
        action=action,
        clinic_id=clinic,
        sample=sample,
        report=report,
        details=details,
    )


def forget_sample(sample: UUID, accession: str) -> None:
    """Take from its entries all that could name a patient. The database allows it once the sample is gone."""
    entries = list(AuditEntry.objects.filter(sample=sample))
    for entry in entries:
        entry.details = ({"accession": accession} if accession else {}) | _impersonal(entry.details)
    AuditEntry.objects.bulk_update(entries, ["details"], 200)


def _impersonal(details: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in details.items() if name in IMPERSONAL}
    if changes := details.get("changes"):
        kept["changes"] = {name: pair if name in IMPERSONAL else [] for name, pair in changes.items()}
    return kept
