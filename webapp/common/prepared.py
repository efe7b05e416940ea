"""The two queries of a poll. Django takes longer to write one, and Postgres to plan it, than to run it."""

from typing import Any

import psycopg
from django.db import connection
from django.db.models import QuerySet
from psycopg.rows import dict_row
from psycopg.sql import Literal
from psycopg.types.json import JsonbLoader


class Prepared:
    """A queryset of `values()`, written and planned once. Each call replaces the stand-ins in its filters."""

    def __init__(self, rows: QuerySet[Any, Any], *stand_ins: object) -> None:
        text, parameters = rows.query.sql_with_params()
        # The other values are written in, so that one plan can use the partial indexes.
        self._sql = text % tuple(
            f"${stand_ins.index(p) + 1}" if p in stand_ins else Literal(p).as_string() for p in parameters
        )

    def first(self, *values: object) -> dict[str, Any] | None:
        connection.ensure_connection()
        with (
            connection.wrap_database_errors,
            psycopg.RawCursor(connection.connection, row_factory=dict_row) as cursor,
        ):
            cursor.adapters.register_loader("jsonb", JsonbLoader)
            return cursor.execute(self._sql, values, prepare=True).fetchone()
