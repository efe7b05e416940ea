"""One attempt at a job: claimed once, kept alive by heartbeats, and committed only if it is still ours."""

import errno
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from analysis.core.errors import InputError
from analysis.core.progress import Progress
from coverslip.supervisor import Limits, TaskFailed, failure, internal_error, out_of_disk, run_task
from webapp.common.logs import frames_in
from webapp.common.storage import StorageAway
from webapp.jobs import queue, scratch
from webapp.jobs.models import MIN_FREE_BYTES, Job, State
from webapp.jobs.queue_names import Queue

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_PROGRESS = 0.3
SECONDS_BETWEEN_HEARTBEATS = 1.0
SECONDS_TO_WAIT_FOR_DATABASE = 120
# Libraries report a full disk in many ways, or not at all, so the worker looks for itself.
DISK_COUNTS_AS_FULL_BYTES = 16 * 1024**2
NICENESS = 5  # of slow work, which would otherwise leave the web server too little of the cores
_PASSING_FAULTS = ("killed", "disk_full", "unavailable")


class NoLongerOurs(Exception):
    """The job was cancelled, or given to another worker."""


class Run:
    scratch: Path

    def __init__(self, job: Job, on_progress: Callable[[float], None] | None = None) -> None:
        self.job = job
        self._on_progress = on_progress
        self._row = Job.objects.filter(id=job.id, attempt=job.attempt, state=State.RUNNING)
        self._progress = (job.stage, 0.0)
        self._lost = False

    def check(self, *progress: object) -> None:
        """Also serves as the `watch` of a task whose progress is not the job's."""
        if self._lost:
            raise NoLongerOurs
        if scratch.free_bytes() < DISK_COUNTS_AS_FULL_BYTES:
            raise out_of_disk()

    def report(self, stage: str, fraction: float) -> None:
        self.check()
        self._progress = (stage[:200], round(fraction, 3))
        if self._on_progress:
            self._on_progress(fraction)

    def in_child(
        self,
        task: str,
        arguments: Mapping[str, Any],
        minutes: float | None = None,
        watch: Progress | None = None,
    ) -> Any:
        seconds, niceness = 60 * (minutes or settings.JOB_MINUTES), NICENESS * (self.job.queue != "quick")
        limits = Limits(settings.JOB_THREADS, seconds, settings.JOB_MEMORY_BYTES, niceness)
        try:
            return run_task(task, arguments, self.scratch, limits, watch or self.report)
        finally:
            _reach_database()
            self.check()

    @contextmanager
    def finishing(self) -> Iterator[dict[str, Any]]:
        """The transaction in which the work saves its rows, and fills in the job's output."""
        with transaction.atomic():
            if not self._row.select_for_update(no_key=True):
                raise NoLongerOurs
            output: dict[str, Any] = {}
            yield output
            self._row.update(
                state=State.SUCCEEDED, stage="Done", progress=1, output=output, finished_at=Now()
            )

    def move_to(self, name: Queue) -> None:
        """Give the job up, to start again on another queue."""
        turn = queue.next_turn(name, self.job.clinic_id)
        self._row.update(**queue.BACK_IN_QUEUE, queue=name, turn=turn)
        queue.wake(name)
        raise NoLongerOurs

    def fail(self, failed: TaskFailed) -> None:
        if failed.log:
            logger.error("A job's child failed", extra={"job": self.job.id, "trace": frames_in(failed.log)})
        _reach_database()
        if failed.error["code"] in _PASSING_FAULTS:
            queue.interrupt(self._row, failed.error)
            queue.wake(self.job.queue)
        else:
            self._row.update(state=State.FAILED, error=failed.error, finished_at=Now())

    @contextmanager
    def heartbeats(self) -> Iterator[None]:
        done = threading.Event()
        thread = threading.Thread(target=self._beat, args=[done], daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _beat(self, done: threading.Event) -> None:
        written, written_at = self._progress, time.monotonic()
        while not done.wait(SECONDS_BETWEEN_PROGRESS):
            if self._progress != written or time.monotonic() - written_at > SECONDS_BETWEEN_HEARTBEATS:
                written, written_at = self._progress, time.monotonic()
                try:
                    self._lost = not self._row.update(
                        stage=written[0], progress=written[1], heartbeat_at=Now()
                    )
                except (DatabaseError, InterfaceError):
                    connection.close()  # the next beat connects again
        connection.close()


Work = Callable[[Run], None]
WORK: dict[str, Work] = {}  # by the kind of job; `kinds.job_kind` fills it


def _reach_database() -> None:
    """Hours of work are not thrown away because Postgres restarted meanwhile."""
    deadline = time.monotonic() + SECONDS_TO_WAIT_FOR_DATABASE
    while True:
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
            return
        except (OperationalError, InterfaceError):
            connection.close()
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def run_first(jobs: QuerySet[Job], worker: str, on_progress: Callable[[float], None] | None = None) -> bool:
    """Run the first of these jobs that is free, and say whether there was one."""
    job = queue.claim(jobs, worker) if scratch.free_bytes() >= MIN_FREE_BYTES else None
    if job is None:
        return False
    started, run = time.monotonic(), Run(job, on_progress)
    outcome = "succeeded"
    try:
        _attempt(run, WORK[job.kind])
    except NoLongerOurs:
        outcome = "given up"
    except TaskFailed as failed:
        outcome = failed.error["code"]
        run.fail(failed)
    facts = {"job": job.id, "kind": job.kind, "attempt": job.attempt, "outcome": outcome}
    logger.info("A job ended", extra=facts | {"seconds": round(time.monotonic() - started, 2)})
    return True


def _attempt(run: Run, work: Work) -> None:
    try:
        with scratch.scratch_folder() as run.scratch, run.heartbeats():
            work(run)
    except (NoLongerOurs, TaskFailed):
        raise
    except InputError as error:
        raise TaskFailed(error.as_json()) from None
    except Exception as error:
        logger.exception("A job failed", extra={"job": run.job.id})
        if isinstance(error, OperationalError | InterfaceError | StorageAway):
            message = "The database or the storage stopped answering."
            raise failure("unavailable", message, retryable=True) from None
        raise out_of_disk() if getattr(error, "errno", None) == errno.ENOSPC else internal_error() from None
