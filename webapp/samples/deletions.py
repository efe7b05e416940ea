"""Deleting stored files, so that no crash leaves a file without its row or a row without its file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.db.models.functions import Now

from webapp.common.storage import storage
from webapp.samples.models import PendingDeletion

LONGEST_WRITE = timedelta(days=1)
PREFIXES_A_ROUND = 2000
_BACKUP_LOCK = 0x436F7665


def schedule(prefixes: Iterable[str]) -> None:
    """The scheduler deletes them once the current transaction has committed."""
    PendingDeletion.objects.bulk_create(
        (PendingDeletion(prefix=prefix, due_at=Now()) for prefix in prefixes), batch_size=1000
    )


@contextmanager
def unless_kept(prefix: str) -> Iterator[None]:
    """What the block stores here is deleted, unless it commits a transaction that calls `keep`."""
    row = PendingDeletion.objects.create(prefix=prefix, due_at=Now() + LONGEST_WRITE)
    try:
        yield
    finally:
        PendingDeletion.objects.filter(id=row.id).update(due_at=Now())


def keep(prefix: str) -> None:
    PendingDeletion.objects.filter(prefix=prefix).delete()


@transaction.atomic
def carry_out() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_BACKUP_LOCK])
        if not cursor.fetchone()[0]:
            return
    due = list(PendingDeletion.objects.filter(due_at__lte=Now()).select_for_update()[:PREFIXES_A_ROUND])
    for row in due:
        storage.remove(row.prefix)
    PendingDeletion.objects.filter(id__in=[row.id for row in due]).delete()


@contextmanager
def nothing_deleted() -> Iterator[None]:
    """For a backup, whose snapshot of the database names files that may since be due for deletion."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_BACKUP_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_BACKUP_LOCK])
