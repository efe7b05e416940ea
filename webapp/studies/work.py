"""The job that reads a plate map. Like any upload, that is decoded only in the child."""

from analysis.core.errors import InputError
from webapp.jobs.kinds import job_kind
from webapp.jobs.run import Run
from webapp.samples import uploads
from webapp.samples.models import Upload
from webapp.studies import membership
from webapp.studies.models import Study

READING_MINUTES = 1


@job_kind("plate_map", "quick")
def read_plate_map(run: Run) -> None:
    given, user = run.job.arguments, run.job.user
    assert user
    [upload] = uploads.finished_uploads(user, [given["upload"]])
    root = uploads.lay_out([upload], run.scratch / "files")
    wells = run.in_child("read_plate_map", {"root": root, "name": upload.name}, READING_MINUTES)
    with run.finishing() as output:
        study = Study.objects.visible_to(user).filter(id=given["study"]).first()
        if study is None:
            raise InputError("The study has been deleted.")
        membership.change(study, user, {"plate_map": wells})
        uploads.discard_all(Upload.objects.filter(id=upload.id))
        output["wells"] = len(wells)
