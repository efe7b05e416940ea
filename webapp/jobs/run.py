"""One attempt at a job: claimed once, kept alive by heartbeats, and committed only if it is still ours."""

import errno
import logging
import re
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F
from django.db.models.functions import Now

from analysis.core.errors import InputError
from analysis.run.supervisor import Limits, TaskFailed, internal_error, out_of_disk, run_task
from webapp.jobs.kinds import KINDS
from webapp.jobs.models import Job, State

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_PROGRESS = 0.3
SECONDS_BETWEEN_HEARTBEATS = 1.0


class NoLongerOurs(Exception):
    """The job was cancelled, or given to another worker."""


class Run:
    def __init__(self, job: Job, scratch: Path) -> None:
        self.job = job
        self.scratch = scratch
        self._row = Job.objects.filter(id=job.id, attempt=job.attempt, state=State.RUNNING)
        self._progress = (job.stage, 0.0)
        self._lost = False

    def report(self, stage: str, share: float) -> None:
        if self._lost:
            raise NoLongerOurs
        self._progress = (stage[:200], round(share, 3))

    def in_child(self, task: str, arguments: Mapping[str, Any], minutes: float | None = None) -> Any:
        limits = Limits(
            settings.JOB_THREADS, 60 * (minutes or settings.JOB_MINUTES), settings.JOB_MEMORY_BYTES
        )
        return run_task(task, arguments, self.scratch, limits, self.report)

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

    def fail(self, failed: TaskFailed) -> None:
        if failed.log:
            logger.error("Job %s failed:\n%s", self.job.id, failed.log)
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
                except DatabaseError:
                    connection.close()  # the next beat connects again
        connection.close()


def scratch_of(worker: str) -> Path:
    return Path(settings.SCRATCH_DIR) / re.sub(r"\W", "_", worker)


def claim(job_id: str, worker: str) -> Job | None:
    """Of any number of messages for one job, only one gets it."""
    with transaction.atomic():
        claimed = Job.objects.filter(id=job_id, state=State.QUEUED).update(
            state=State.RUNNING,
            attempt=F("attempt") + 1,
            worker=worker,
            stage="Starting",
            started_at=Now(),
            heartbeat_at=Now(),
        )
        return Job.objects.get(id=job_id) if claimed else None


def run_job(job_id: str, worker: str) -> None:
    job = claim(job_id, worker)
    if job is None:
        return
    run = Run(job, scratch_of(worker))
    try:
        run.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=run.scratch) as scratch, run.heartbeats():
            run.scratch = Path(scratch)
            KINDS[job.kind].work(run)
    except NoLongerOurs:
        pass
    except TaskFailed as failed:
        run.fail(failed)
    except InputError as error:
        run.fail(TaskFailed(error.as_json()))
    except (OperationalError, InterfaceError):
        logger.exception("Job %s lost the database, and is left for the sweeper", job.id)
    except Exception as error:
        logger.exception("Job %s failed", job.id)
        run.fail(out_of_disk() if getattr(error, "errno", None) == errno.ENOSPC else internal_error())
