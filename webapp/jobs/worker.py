"""What a Celery worker does: run jobs, say that it is alive, and keep its disk clear."""

import logging
from typing import Any

from celery import Task, bootsteps, signals
from django.db import DatabaseError, InterfaceError, connection
from django.db.models.functions import Now

from webapp.jobs import run, scheduler, scratch
from webapp.jobs.broker import RUN_NEXT, app
from webapp.jobs.models import Job, Worker

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_CHECK_INS = 5


@app.task(name=RUN_NEXT, bind=True)
def run_next(task: Task, queue: str) -> None:
    while run.run_first(Job.objects.waiting(queue).ready(), task.request.hostname) and queue == "quick":
        pass  # a pool of threads that was full asks the broker again only after a second


@signals.setup_logging.connect
def _keep_our_logging(**details: Any) -> None:
    """With a receiver here, Celery leaves the settings' logging as it is."""


class PeriodicCheckIn(bootsteps.StartStopStep):
    """Runs in the consumer's loop, and so only while the worker can take jobs from the broker."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    is_first_start = True
    timer: Any = None

    def start(self, consumer: Any) -> None:
        if self.is_first_start:
            self.is_first_start = False
            # What ran under this name before has died, so there is no need to wait for its silence.
            scheduler.recover(Job.objects.filter(worker=consumer.hostname))
        self.check_in(consumer)
        self.timer = consumer.timer.call_repeatedly(SECONDS_BETWEEN_CHECK_INS, self.check_in, (consumer,))

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()

    def check_in(self, consumer: Any) -> None:
        scratch.clear_abandoned()
        facts = {
            "queues": sorted(app.amqp.queues.consume_from),
            "concurrency": consumer.controller.concurrency,
            "free_bytes": scratch.free_bytes(),
            "seen_at": Now(),
        }
        try:
            Worker.objects.update_or_create(name=consumer.hostname, defaults=facts)
        except (DatabaseError, InterfaceError):
            logger.warning("The database is away")
        finally:
            connection.close()  # a process that the pool forks later must not share it


app.steps["consumer"].add(PeriodicCheckIn)
