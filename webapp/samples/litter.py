"""Deleting stored files, so that no crash leaves a file without its row or a row without its file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.db.models.functions import Now

from webapp.common.storage import storage
from webapp.samples.models import Litter

LONGEST_WRITE = timedelta(days=1)
PREFIXES_A_ROUND = 2000
_BACKUP_LOCK = 0x436F7665


def throw_away(prefixes: Iterable[str]) -> None:
    """The scheduler deletes them once the current transaction has committed."""
    Litter.objects.bulk_create((Litter(prefix=prefix, due_at=Now()) for prefix in prefixes), batch_size=1000)


@contextmanager
def unless_kept(prefix: str) -> Iterator[None]:
    """What the block stores here is deleted, unless it commits a transaction that calls `keep`."""
    row = Litter.objects.create(prefix=prefix, due_at=Now() + LONGEST_WRITE)
    try:
        yield
    finally:
        Litter.objects.filter(id=row.id).update(due_at=Now())


def keep(prefix: str) -> None:
    Litter.objects.filter(prefix=prefix).delete()


@transaction.atomic
def clear() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_BACKUP_LOCK])
        if not cursor.fetchone()[0]:
            return
    due = list(Litter.objects.filter(due_at__lte=Now()).select_for_update()[:PREFIXES_A_ROUND])
    for row in due:
        storage.remove(row.prefix)
    Litter.objects.filter(id__in=[row.id for row in due]).delete()


@contextmanager
def nothing_deleted() -> Iterator[None]:
    """For a backup, whose snapshot of the database names files that may since have become litter."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_BACKUP_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_BACKUP_LOCK])
