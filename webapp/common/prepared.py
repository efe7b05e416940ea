"""The two queries of a poll. Writing, planning and connecting each cost more than running them."""

import contextlib
import threading
from typing import Any

import psycopg
from django.db import connection
from django.db.models import QuerySet
from psycopg.rows import dict_row
from psycopg.sql import Literal

_lock = threading.Lock()


class Prepared:
    """A queryset of `values()`, on a connection of its own. Each call replaces its stand-ins."""

    def __init__(self, rows: QuerySet[Any, Any], *stand_ins: object) -> None:
        text, parameters = rows.query.sql_with_params()
        # The other values are written in, so that one plan can use the partial indexes.
        self._sql = text % tuple(
            f"${stand_ins.index(p) + 1}" if p in stand_ins else Literal(p).as_string() for p in parameters
        )
        self._cursor: psycopg.RawCursor[dict[str, Any]] | None = None

    def first(self, *values: object) -> dict[str, Any] | None:
        with _lock:
            if self._cursor:
                with contextlib.suppress(psycopg.Error):  # Postgres may have restarted since the last call
                    return self._cursor.execute(self._sql, values, prepare=True).fetchone()
                self._cursor.connection.close()
            place: dict[str, Any] = connection.get_connection_params()
            place.update(context=None, prepare_threshold=0, autocommit=True, row_factory=dict_row)
            with connection.wrap_database_errors:
                own: psycopg.Connection[Any] = psycopg.connect(**place)
                self._cursor = psycopg.RawCursor(own)
                return self._cursor.execute(self._sql, values).fetchone()
