"""The form's preview: what would be found in a small part of uploads that are no sample yet."""

from collections.abc import Sequence

from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.core.registry import get_analysis
from coverslip.supervisor import Limits
from webapp.accounts.api import ClinicField
from webapp.accounts.models import Clinic
from webapp.catalog.current import current_model, model_folder, starter_model
from webapp.catalog.models import Model
from webapp.common.api import Resource
from webapp.intake.serializers import InspectionSerializer
from webapp.intake.submitting import anonymise
from webapp.jobs.api import StartedSerializer
from webapp.jobs.kept_child import KeptChild
from webapp.jobs.models import Job, State
from webapp.jobs.queue import enqueue
from webapp.jobs.run import Run
from webapp.samples import uploads
from webapp.samples.models import Upload

MAX_SECONDS = 60

child = KeptChild()  # one in each of a worker's processes


class PreviewSerializer(InspectionSerializer):
    clinic = ClinicField(required=False, help_text="Whose model to use, if you are in several.")


class Previews(Resource):
    @extend_schema(request=PreviewSerializer, responses={202: StartedSerializer})
    def create(self, request: Request) -> Response:
        """Analyse a small part of uploads. The job's `output.preview` has pictures, marks and guesses."""
        given = self.read(PreviewSerializer)
        analysis, files = given["analysis"], uploads.finished_uploads(self.user, given["uploads"])
        uploads.check_names(files)
        values = get_analysis(analysis).parameters.parse(given["parameters"]).given()
        clinics = [given["clinic"]] if "clinic" in given else list(Clinic.objects.visible_to(self.user))
        model = current_model(clinics[0].id, analysis) if len(clinics) == 1 else starter_model(analysis)
        ids = sorted(str(file.id) for file in files)
        earlier = Job.objects.filter(kind="preview", user=self.user, arguments__uploads=ids)
        earlier.exclude(state=State.RUNNING).delete()
        job = enqueue(
            "preview", user=self.user, analysis=analysis, uploads=ids, parameters=values, model=str(model.id)
        )
        return Response({"job": job.id}, status=202)


def make_preview(run: Run, files: Sequence[Upload]) -> None:
    given = run.job.arguments
    values = anonymise(files, given["parameters"])
    limits = Limits(settings.JOB_THREADS, MAX_SECONDS, settings.JOB_MEMORY_BYTES)
    owner = run.job.user_id, given["analysis"], given["model"], *given["uploads"]
    model = Model.objects.get(id=given["model"])
    with child.serving(owner, limits) as kept:
        root = kept.scratch / "files"
        if not root.exists():  # moved into place, so that a failed copy is not taken for a whole one
            uploads.lay_out(files, run.scratch / "files").rename(root)
        arguments = {
            "analysis": given["analysis"],
            "root": root,
            "values": values,
            "model": model_folder(model, run.scratch),
            "threads": limits.threads,
            "scratch": kept.scratch,
        }
        preview = kept.run("preview", arguments, run.report)
    with run.finishing() as output:
        output["preview"] = preview
