from pathlib import Path
from typing import Any
from uuid import UUID

from django.db.models import Prefetch, QuerySet
from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, mixins
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.core.errors import InputError
from analysis.core.registry import get_analysis
from webapp.accounts import audit
from webapp.accounts.api import chosen_clinic
from webapp.common.api import Resource, byte_count
from webapp.common.files import release_database, serve
from webapp.common.spreadsheets import csv_download, xlsx_download
from webapp.intake import serializers as shapes
from webapp.intake.deleting import delete_sample
from webapp.intake.export import samples_sheet
from webapp.intake.filters import SampleFilter, with_status
from webapp.intake.submitting import DETAILS, Submission, rerun, submit_sample
from webapp.jobs.api import JobSerializer, StartedSerializer
from webapp.jobs.models import Job
from webapp.jobs.queue import enqueue
from webapp.reports.api import FILE
from webapp.reports.models import Report
from webapp.reports.review import amend_sample
from webapp.samples import uploads
from webapp.samples.models import Sample

MAX_KEY_LENGTH = 200


class Samples(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    queryset = Sample.objects.prefetch_related(  # type: ignore[type-var]
        Prefetch("jobs", Job.objects.filter(kind="analyze").order_by("-created_at")),
        Prefetch("reports", Report.objects.defer("assessment_json").order_by("-version")),
    )
    filterset_class = SampleFilter

    def get_queryset(self) -> QuerySet[Sample]:
        return with_status(super().get_queryset())

    def get_serializer_class(self) -> type[shapes.SampleSerializer]:
        return shapes.SampleSerializer if self.action == "list" else shapes.SampleDetailSerializer

    @extend_schema(
        request=shapes.SubmissionSerializer,
        parameters=[OpenApiParameter("Idempotency-Key", str, "header")],
        responses={202: shapes.AcceptedSerializer},
    )
    def create(self, request: Request) -> Response:
        """Submit `files`, or finished `uploads`, for analysis."""
        key = request.headers.get("Idempotency-Key", "")
        if len(key) > MAX_KEY_LENGTH:
            raise exceptions.ParseError(f"Idempotency-Key is over {MAX_KEY_LENGTH} characters long.")
        uploads.check_room(byte_count(request, "Content-Length"))
        release_database()
        given = self.read(shapes.SubmissionSerializer)
        paths = [(file.name, Path(file.temporary_file_path())) for file in given["files"]]
        sent = [(uploads.whole_file(self.user, name, path), path) for name, path in paths]
        submission = Submission(
            clinic=chosen_clinic(self.user, given.get("clinic")),
            analysis=given["analysis"],
            files=[*uploads.finished_uploads(self.user, given["uploads"]), *(upload for upload, _ in sent)],
            parameters=given["parameters"],
            details={name: given.get(name, "") for name in DETAILS},
            preset=given["preset"],
        )
        job = submit_sample(submission, self.user, key, lambda: uploads.keep(sent, move=True))
        return _accepted(job)

    @extend_schema(request=shapes.DetailsSerializer)
    def partial_update(self, request: Request, id: str) -> Response:
        """Change a sample's details. Reports that are signed keep those that were signed."""
        sample = self.get_object()
        given = shapes.DetailsSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        amend_sample(sample, self.user, given.validated_data)
        return self.answer(self.get_object())

    def destroy(self, request: Request, id: str) -> Response:
        """Delete the sample with its files and reports. Once one is signed, administrators only."""
        delete_sample(self.get_object(), self.user)
        return Response(status=204)

    @extend_schema(request=shapes.RerunSerializer, responses={202: shapes.AcceptedSerializer})
    @action(["POST"], detail=True)
    def rerun(self, request: Request, id: str) -> Response:
        return _accepted(rerun(self.get_object(), self.user, self.read(shapes.RerunSerializer)["parameters"]))

    @extend_schema(responses=FILE)
    @action(["GET"], detail=True, url_path="files/<uuid:file_id>")
    def original(self, request: Request, id: str, file_id: UUID) -> HttpResponseBase:
        """An uploaded file, as it came."""
        sample = self.get_object()
        file = get_object_or_404(sample.files.all(), id=file_id)
        audit.record(
            self.user, "downloaded an original", sample.clinic_id, sample=sample.id, file=str(file.id)
        )
        return serve(request, file.key, file.name.rpartition("/")[2], file.size)

    @extend_schema(responses=FILE, filters=True, operation_id="samples_export_csv")
    @action(["GET"], detail=False)
    def csv(self, request: Request) -> HttpResponse:
        """A row for each sample that the filters match, with its measurements."""
        return csv_download(self._sheet(), "samples")

    @extend_schema(responses=FILE, filters=True, operation_id="samples_export_xlsx")
    @action(["GET"], detail=False)
    def xlsx(self, request: Request) -> HttpResponse:
        return xlsx_download({"Samples": self._sheet()}, "samples")

    def _sheet(self) -> Any:
        samples = self.filter_queryset(self.get_queryset())
        for clinic in samples.order_by().values_list("clinic", flat=True).distinct():
            audit.record(self.user, "exported samples", clinic, filters=self.request.query_params.urlencode())
        return samples_sheet(samples)


def _accepted(job: Job) -> Response:
    sample = job.sample
    assert sample
    twin = (
        Sample.objects.duplicates(sample.clinic_id, sample.digest)
        .filter(created_at__lt=sample.created_at)
        .first()
    )
    return Response({"id": sample.id, "job": job.id, "duplicate_of": twin and twin.id}, status=202)


class Inspections(Resource):
    @extend_schema(request=shapes.InspectionSerializer, responses={202: shapes.InspectingSerializer})
    def create(self, request: Request) -> Response:
        """Look at uploads first. The job's `output` has `sources`, `suggestions` and `questions`."""
        given = self.read(shapes.InspectionSerializer)
        files = uploads.finished_uploads(self.user, given["uploads"])
        uploads.check_names(files)
        values = get_analysis(given["analysis"]).parameters.parse(given["parameters"]).given()
        ids = [str(file.id) for file in files]
        job = enqueue("inspect", user=self.user, analysis=given["analysis"], uploads=ids, parameters=values)
        twin = (
            Sample.objects.visible_to(self.user)
            .filter(digest=uploads.joint_digest(files))
            .order_by("created_at")
            .first()
        )
        return Response({"job": job.id, "duplicate_of": twin and twin.id}, status=202)


class Imports(mixins.ListModelMixin, Resource):
    queryset = Job.objects.filter(kind="import")
    serializer_class = JobSerializer

    @extend_schema(request=shapes.ImportSerializer, responses={202: StartedSerializer})
    def create(self, request: Request) -> Response:
        """Import an archive. Managers only. The job's `output.rows` says what became of each row."""
        given = self.read(shapes.ImportSerializer)
        clinic = chosen_clinic(self.user, given.get("clinic"))
        self.user.must_manage(clinic.id)
        files = uploads.finished_uploads(self.user, given["uploads"])
        uploads.check_names(files)
        if not any(file.name == given["manifest"] for file in files):
            raise InputError("No upload has this name.", file=given["manifest"], code="bad_request")
        arguments = {
            "analysis": given["analysis"],
            "manifest": given["manifest"],
            "uploads": [str(f.id) for f in files],
        }
        return Response(
            {"job": enqueue("import", user=self.user, clinic=clinic.id, **arguments).id}, status=202
        )
