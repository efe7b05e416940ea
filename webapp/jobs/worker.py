"""What a Celery worker does: run jobs, say that it is alive, and sweep."""

import logging
import shutil
from typing import Any

from celery import Task, bootsteps
from django.db import DatabaseError, connection
from django.db.models.functions import Now

from webapp.jobs import run, sweeper
from webapp.jobs.broker import RUN_JOB, app
from webapp.jobs.models import Job, Worker
from webapp.samples.uploads import discard_abandoned

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_ROUNDS = 5


@app.task(name=RUN_JOB, bind=True)
def run_job(task: Task, job_id: str) -> None:
    run.run_job(job_id, task.request.hostname)


class Rounds(bootsteps.StartStopStep):
    """Runs in the consumer's loop, and so only while the worker can take jobs from the broker."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    is_first_start = True
    timer: Any = None

    def start(self, consumer: Any) -> None:
        name, queues = consumer.hostname, sorted(app.amqp.queues.consume_from)
        if self.is_first_start:
            self.is_first_start = False
            # What ran under this name before has died, so there is no need to wait for its silence.
            shutil.rmtree(run.scratch_of(name), ignore_errors=True)
            sweeper.recover(Job.objects.filter(worker=name))
        self.round(name, queues)
        self.timer = consumer.timer.call_repeatedly(SECONDS_BETWEEN_ROUNDS, self.round, (name, queues))

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()

    def round(self, name: str, queues: list[str]) -> None:
        try:
            Worker.objects.update_or_create(name=name, defaults={"queues": queues, "seen_at": Now()})
            sweeper.sweep(queues)
            discard_abandoned()
        except DatabaseError as error:
            logger.warning("The database is away: %s", error)
        finally:
            connection.close()  # a process that the pool forks later must not share it


app.steps["consumer"].add(Rounds)
