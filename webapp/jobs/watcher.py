"""Wakes requests that wait for a job. A trigger announces each change; one thread per process listens."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from uuid import UUID

import psycopg
from django.db import connection

logger = logging.getLogger(__name__)

CHANNEL = "job_changed"

_waiting: defaultdict[str, set[threading.Event]] = defaultdict(set)
_lock = threading.Lock()


@contextmanager
def changes_of(job_id: UUID) -> Iterator[threading.Event]:
    """An event that is set whenever the job may have changed."""
    event, key = threading.Event(), str(job_id)
    with _lock:
        _start_listening()
        _waiting[key].add(event)
    try:
        yield event
    finally:
        with _lock:
            _waiting[key].discard(event)
            if not _waiting[key]:
                del _waiting[key]


@cache
def _start_listening() -> None:
    threading.Thread(target=_listen, daemon=True, name="job-watcher").start()


def _listen() -> None:
    while True:
        try:
            with psycopg.connect(**connection.get_connection_params(), autocommit=True) as listener:
                listener.execute(f"LISTEN {CHANNEL}")
                _wake(None)  # for whatever changed while nobody listened
                for notice in listener.notifies():
                    _wake(notice.payload)
        except psycopg.OperationalError:
            logger.debug("The job watcher lost the database")
            time.sleep(1)


def _wake(key: str | None) -> None:
    with _lock:
        for events in _waiting.values() if key is None else [_waiting.get(key, set())]:
            for event in events:
                event.set()
