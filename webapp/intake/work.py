"""The jobs that look at uploads before they are samples."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from webapp.common.files import fetch
from webapp.intake.importing import import_rows
from webapp.jobs.kinds import job_kind
from webapp.jobs.run import Run
from webapp.samples import uploads
from webapp.samples.models import Upload

INSPECTION_MINUTES = 5


def _uploads(run: Run) -> list[Upload]:
    assert run.job.user
    return uploads.finished_uploads(run.job.user, run.job.arguments["uploads"])


@job_kind("inspect", "quick")
def inspect(run: Run) -> None:
    given = run.job.arguments
    root = uploads.lay_out(_uploads(run), run.scratch / "files")
    arguments = {"analysis": given["analysis"], "root": root, "values": given["parameters"]}
    inspection = run.in_child("inspect", arguments, INSPECTION_MINUTES)
    with run.finishing() as output:
        output.update(inspection)


@job_kind("import", "import", for_managers=True)
def import_archive(run: Run) -> None:
    from analysis.run.archive import Archive

    given, files = run.job.arguments, _uploads(run)
    assert run.job.clinic
    root = uploads.lay_out(files, run.scratch / "files")
    arguments = {"analysis": given["analysis"], "root": root, "name": given["manifest"]}
    archive = Archive.model_validate(run.in_child("read_manifest", arguments))
    keys = {file.name: file.key for file in files}

    def keep(of_row: Sequence[tuple[Upload, Path]]) -> None:
        # Fetched anew, since several rows may name one file.
        for upload, path in of_row:
            fetch(keys[path.relative_to(root).as_posix()], run.scratch / upload.id.hex)
        uploads.keep([(upload, run.scratch / upload.id.hex) for upload, _ in of_row], move=True)

    rows = []
    for outcome in import_rows(archive, given["analysis"], run.job.clinic, run.job.user, keep):
        rows.append(asdict(outcome))
        run.report("Importing the samples", len(rows) / len(archive.rows))
    with run.finishing() as output:
        output.update(rows=rows, unused_columns=archive.unused_columns)
    for file in files:
        uploads.discard(file)
