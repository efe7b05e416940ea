"""The jobs that look at uploads before they are samples."""

from dataclasses import asdict

from django.http import Http404

from analysis.core.errors import InputError
from webapp.intake import looking, traces
from webapp.intake.importing import Import
from webapp.jobs.kinds import job_kind
from webapp.jobs.models import Job
from webapp.jobs.run import Run
from webapp.samples import uploads
from webapp.samples.models import Upload
from webapp.studies.models import Study


def _uploads(run: Run) -> list[Upload]:
    assert run.job.user
    try:
        return uploads.finished_uploads(run.job.user, run.job.arguments["uploads"])
    except Http404:
        raise InputError("The files belong to a clinic that you are no longer in.") from None


@job_kind("inspect", "quick")
def inspect(run: Run) -> None:
    looking.inspect(run, _uploads(run))


@job_kind("preview", "quick")
def preview(run: Run) -> None:
    looking.preview(run, _uploads(run))


@job_kind("import", "import", for_managers=True)
def import_archive(run: Run) -> None:
    from analysis.run.manifest import Archive

    job, given, files = run.job, run.job.arguments, _uploads(run)
    assert job.clinic
    root = uploads.lay_out(files, run.scratch / "files")
    arguments = {"analysis": given["analysis"], "root": root, "name": given["manifest"]}
    archive = Archive.model_validate(run.in_child("read_manifest", arguments))
    importing = Import(
        archive,
        given["analysis"],
        job.clinic,
        job.user,
        given["manifest"],
        Study.objects.filter(id=given["study"]).first(),
        is_uploaded=True,
        progress=run.report,
    )
    study = str(importing.study.id)
    Job.objects.filter(id=job.id).update(arguments=given | {"study": study})  # for a second attempt
    rows = [asdict(outcome) for outcome in importing.apply()]
    with run.finishing() as output:
        traces.forget_deleted(rows)
        output.update(rows=rows, unused_columns=archive.unused_columns, study=study)
        uploads.discard_all(Upload.objects.filter(id__in=given["uploads"]))
