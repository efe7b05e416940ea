import uuid
from collections.abc import Iterable

from django.db import connections, models


class Record(models.Model):
    """A row whose id cannot be guessed."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        abstract = True


def copy_in(model: type[models.Model], rows: Iterable[models.Model]) -> None:
    """Insert thousands of rows, several times faster than `bulk_create`."""
    database = connections["default"]
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    statement = f"COPY {model._meta.db_table} ({columns}) FROM STDIN"
    with database.wrap_database_errors, database.cursor() as cursor, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row(
                [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
            )
