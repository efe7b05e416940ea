"""A report's files to download. Signing a corrected report has a job bring them in line with it."""

import time
from dataclasses import dataclass

from django.db.models import F, Q

from analysis.core.findings import FINDINGS_FILE
from analysis.core.result import REPORT_FILE
from webapp.accounts.models import User
from webapp.common.errors import NotYet
from webapp.common.files import fetch, release_database, store_folder
from webapp.jobs import queue
from webapp.jobs.models import Job, State, Worker
from webapp.jobs.run import Run
from webapp.reports.models import Report
from webapp.reports.tables import corrections_of
from webapp.samples import deletions

SECONDS_TO_WAIT = 30
SECONDS_BETWEEN_LOOKS = 0.25


@dataclass(frozen=True)
class File:
    path: str
    title: str
    size: int
    is_corrected: bool


def downloads_of(report: Report) -> list[File]:
    sizes = report.result.sizes | report.corrected_sizes
    return [
        File(file["path"], file["title"], sizes[file["path"]], _is_exported(report, file["path"]))
        for file in report.result.downloads
    ]


def _is_exported(report: Report, path: str) -> bool:
    return report.export_id is not None and path != REPORT_FILE  # that one says that it is not reviewed


def start_export(report: Report, user: User | None) -> Job | None:
    if not report.corrections.filter(Q(excluded=True) | ~Q(label=F("machine_label"))).exists():
        return None
    sample = report.sample
    return queue.enqueue("export", user=user, clinic=sample.clinic_id, sample=sample, report=str(report.id))


def export(run: Run) -> None:
    report = Report.objects.get(id=run.job.arguments["report"])
    result, folder, out = report.result, run.scratch / "result", run.scratch / "corrected"
    for path in (FINDINGS_FILE, *(file.path for file in result.document.files)):
        fetch(f"{result.prefix}/{path}", folder / path)
    arguments = {
        "result": result.document.model_copy(update=dict(report.assessment)).model_dump(mode="json"),
        "corrections": [correction.model_dump() for correction in corrections_of(report)],
        "folder": folder,
        "out": out,
    }
    run.in_child("correct_files", arguments)
    prefix = _prefix(report, run.job)
    with deletions.unless_kept(prefix):
        sizes = store_folder(out, prefix)
        with run.finishing():
            deletions.keep(prefix)
            Report.objects.filter(id=report.id).update(corrected_sizes=sizes)


def _prefix(report: Report, job: Job) -> str:
    """Each attempt has its own, since a failed one's files are deleted later."""
    return f"{report.prefix}/{job.attempt}"


def as_signed(report: Report, path: str, user: User) -> tuple[str, int] | None:
    """The key and size of the file, if the corrections changed it. The machine's never stands in for it."""
    if not _is_exported(report, path):
        return None
    job = Job.objects.get(id=str(report.export_id))
    if job.state in (State.FAILED, State.CANCELLED):
        queue.retry(job, user)
    deadline = time.monotonic() + SECONDS_TO_WAIT
    while not job.is_finished and time.monotonic() < deadline and Worker.objects.able(job.queue).exists():
        release_database()
        time.sleep(SECONDS_BETWEEN_LOOKS)
        job.refresh_from_db()
    if job.state != State.SUCCEEDED:
        cause = job.error["message"] if job.is_finished and job.error else "Try again shortly."
        raise NotYet(f"This file is not yet in line with the signed report. {cause}")
    report.refresh_from_db(fields=["corrected_sizes"])
    size = report.corrected_sizes.get(path)
    return None if size is None else (f"{_prefix(report, job)}/{path}", size)
