"""The record of who viewed, downloaded, changed and signed what."""

from typing import Any
from uuid import UUID

from webapp.accounts.models import AuditEntry, User

COMMAND_LINE = "(command line)"


def record(
    user: User | None,
    action: str,
    clinic: UUID | None = None,
    *,
    sample: UUID | None = None,
    report: UUID | None = None,
    **details: Any,
) -> None:
    AuditEntry.objects.create(
        actor=user.username if user else COMMAND_LINE,
        action=action,
        clinic_id=clinic,
        sample=sample,
        report=report,
        details=details,
    )
