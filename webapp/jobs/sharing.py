"""What becomes of a slow analysis: it leaves the short ones' queue, and several workers share it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Avg

from analysis.core.progress import Progress
from coverslip.supervisor import TaskFailed
from webapp.common.files import fetch, store_folder
from webapp.jobs.models import UNFINISHED, Job, State, Worker
from webapp.jobs.queue import enqueue
from webapp.jobs.run import NoLongerOurs, Run, run_first
from webapp.samples import deletions
from webapp.samples.models import folder_of

PARTS_FRACTION = 0.7
TRIAL_FRACTION = 1 / 20  # of SHORT_JOB_SECONDS, before a job's pace is judged


def watch_pace(run: Run) -> Progress:
    """Moves the job to the long queue once it looks slow, which loses the few seconds that it has run."""
    started, may_move = time.monotonic(), run.job.queue != "long"

    def watch(stage: str, fraction: float) -> None:
        nonlocal may_move
        run.report(stage, fraction)
        spent = time.monotonic() - started
        left = spent * (1 - fraction) / max(fraction, TRIAL_FRACTION / 2)
        is_judged = spent > TRIAL_FRACTION * settings.SHORT_JOB_SECONDS
        if may_move and is_judged and left > max(spent, settings.SHORT_JOB_SECONDS):
            may_move = False
            if Worker.objects.slots("long"):
                run.move_to("long")

    return watch


@contextmanager
def parts_done(run: Run, arguments: Mapping[str, Any], **for_parts: Any) -> Iterator[list[Path]]:
    """Have every worker of the long queue, this one too, do a part. Gives their folders, if any."""
    job = run.job
    _drop_parts(job)
    slots = Worker.objects.slots("long") if job.queue == "long" else 0
    can_split = slots > 1 and job.sample and job.sample.declared.can_split
    count = min(slots, run.in_child("count_parts", arguments)) if can_split else 1
    if count == 1:
        yield []
        return
    try:
        with transaction.atomic():
            place: dict[str, Any] = {"clinic": job.clinic_id, "sample": job.sample, "parent": job}
            for index in range(count):
                enqueue("part", **place, **job.arguments, **for_parts, index=index, count=count)
        _wait_for_parts(run)
        folders = []
        for part in job.parts.order_by("arguments__index"):
            folders.append(run.scratch / part.id.hex)
            for name in part.output["files"]:
                fetch(f"{_prefix(part)}/{name}", folders[-1] / name)
        yield folders
    finally:
        _drop_parts(job)


def after_parts(run: Run) -> Progress:
    return lambda stage, fraction: run.report(stage, PARTS_FRACTION + (1 - PARTS_FRACTION) * fraction)


def finish_part(run: Run, out: Path) -> None:
    with deletions.unless_kept(_prefix(run.job)):
        files = list(store_folder(out, _prefix(run.job)))
        with run.finishing() as output:
            deletions.keep(_prefix(run.job))
            output["files"] = files


def _wait_for_parts(run: Run) -> None:
    """Working while it waits, so that parents cannot take every worker and wait for ever."""
    parts, most = run.job.parts.all(), 0.0

    def report(fraction: float) -> None:
        nonlocal most
        most = max(most, fraction)
        run.report("Sharing the work between workers", PARTS_FRACTION * most)

    while parts.filter(state__in=UNFINISHED).exists() and not parts.filter(state=State.FAILED).exists():
        report(parts.aggregate(fraction=Avg("progress", default=0))["fraction"])
        if not run_first(parts.ready(), run.job.worker, report):
            time.sleep(0.2)
    if failed := parts.filter(state=State.FAILED).first():
        raise TaskFailed(failed.error or {})
    if parts.exclude(state=State.SUCCEEDED).exists():
        raise NoLongerOurs


@transaction.atomic
def _drop_parts(job: Job) -> None:
    """A part that is running loses its row, and stops."""
    parts = list(job.parts.select_for_update())
    deletions.schedule(map(_prefix, parts))
    Job.objects.filter(id__in=[part.id for part in parts]).delete()


def _prefix(part: Job) -> str:
    assert part.sample_id
    return f"{folder_of(part.sample_id)}/parts/{part.id}/{part.attempt}"
