from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Prefetch, QuerySet
from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, mixins
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.core.errors import InputError
from analysis.core.inputs import relative_name
from analysis.core.registry import get_analysis
from webapp.accounts import audit
from webapp.accounts.models import Clinic
from webapp.accounts.serializers import chosen_clinic
from webapp.catalog.current import current_model, starter_model
from webapp.common.api import FILE, Resource, Serializer, byte_count
from webapp.common.errors import Conflict
from webapp.common.files import serve
from webapp.common.spreadsheets import csv_download, xlsx_download
from webapp.intake import amending, batches
from webapp.intake import serializers as shapes
from webapp.intake.deleting import delete_sample
from webapp.intake.export import samples_sheet
from webapp.intake.filters import SampleFilter
from webapp.intake.import_rows import rows_as_they_stand
from webapp.intake.submitting import DETAILS, Submission, anonymise, rerun, submit_sample
from webapp.jobs.models import Job, State
from webapp.jobs.queue import enqueue
from webapp.jobs.serializers import JobSerializer, StartedSerializer
from webapp.reports.models import Report
from webapp.reports.standing import with_status
from webapp.samples import uploads
from webapp.samples.models import Sample, Upload
from webapp.studies.membership import study_named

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
        given, files, keep_files = self._read_files(shapes.SubmissionSerializer)
        submission = Submission(
            clinic=chosen_clinic(self.user, given.get("clinic")),
            analysis=given["analysis"],
            files=files,
            parameters=given["parameters"],
            details={name: given.get(name, "") for name in DETAILS},
            preset=given["preset"],
        )
        return _accepted(submit_sample(submission, self.user, key, keep_files))

    def _read_files(
        self, serializer: type[Serializer]
    ) -> tuple[dict[str, Any], list[Upload], Callable[[], None]]:
        """The body, its `uploads` and `files` together, and a function that stores the latter."""
        uploads.check_room(byte_count(self.request, "Content-Length"))
        given = self.read(serializer)
        sent = uploads.from_request(self.user, given["files"])
        files = [*uploads.finished_uploads(self.user, given["uploads"]), *(upload for upload, _ in sent)]
        return given, files, lambda: uploads.keep(sent, move=True)

    @extend_schema(request=shapes.AmendmentSerializer)
    def partial_update(self, request: Request, id: str) -> Response:
        """Change a sample's details. Reports that are signed keep those that were signed."""
        sample = self.get_object()
        given = shapes.AmendmentSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        values = dict(given.validated_data)
        previous = values.pop("previous", {})
        amending.change_details(sample, self.user, values, previous)
        return self.answer(self.get_object())

    def destroy(self, request: Request, id: str) -> Response:
        """Delete the sample with its files and reports. Once one is signed, administrators only."""
        delete_sample(self.get_object(), self.user)
        return Response(status=204)

    @extend_schema(request=shapes.RerunSerializer, responses={202: shapes.AcceptedSerializer})
    @action(["POST"], detail=True)
    def rerun(self, request: Request, id: str) -> Response:
        sample, given = self.get_object(), self.read(shapes.RerunSerializer)
        return _accepted(rerun(sample, self.user, given["parameters"], given["ask_first"]))

    @extend_schema(request=shapes.ReplacementSerializer, responses={202: shapes.AcceptedSerializer})
    @action(["POST"], detail=True)
    def replace(self, request: Request, id: str) -> Response:
        """Give a sample that has no report other `files` or `uploads`, and analyse those."""
        sample = self.get_object()
        given, files, keep_files = self._read_files(shapes.ReplacementSerializer)
        uploads.check_names(files)
        parameters = anonymise(files, given["parameters"])
        keep_files()
        with transaction.atomic():
            if amending.lock_with_jobs(sample).reports.exists():
                raise Conflict("The sample has a report, so its files stay. Submit a new sample.")
            job, old = amending.replace_files(sample, self.user, files, parameters)
            uploads.discard_all(Upload.objects.filter(id__in=[file.id for file in old]))
        return _accepted(job)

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
        # Not their values: what someone searches for may be a patient's name.
        filters = [name for name in SampleFilter.base_filters if self.request.query_params.get(name)]
        for clinic in samples.order_by().values_list("clinic", flat=True).distinct():
            audit.record(self.user, "exported samples", clinic, filtered_by=filters)
        return samples_sheet(samples)


def _accepted(job: Job) -> Response:
    sample = job.sample
    assert sample
    duplicate = (
        Sample.objects.duplicates(sample.clinic_id, sample.digest)
        .filter(created_at__lt=sample.created_at)
        .first()
    )
    namesake = Sample.objects.with_same_accession(sample).first()
    others = {"duplicate_of": duplicate and duplicate.id, "same_accession": namesake and namesake.id}
    return Response({"id": sample.id, "job": job.id} | others, status=202)


class Batches(Resource):
    @extend_schema(request=shapes.BatchSerializer, responses={202: shapes.BatchAcceptedSerializer})
    def create(self, request: Request) -> Response:
        """Submit many `samples` with the same parameters, into a `study`. All are made, or none."""
        given = self.read(shapes.BatchSerializer)
        study, jobs = batches.submit_batch(
            given["samples"],
            chosen_clinic(self.user, given.get("clinic")),
            given["analysis"],
            given["parameters"],
            given["preset"],
            given["study"],
            self.user,
        )
        samples = [{"id": job.sample_id, "job": job.id} for job in jobs]
        return Response({"study": study.id, "samples": samples}, status=202)

    @extend_schema(request=shapes.ProposalRequestSerializer, responses=shapes.ProposalsSerializer)
    @action(["POST"], detail=False)
    def propose(self, request: Request) -> Response:
        """How `uploads` would make one sample each. Nothing is changed."""
        given = self.read(shapes.ProposalRequestSerializer)
        files = uploads.finished_uploads(self.user, given["uploads"])
        uploads.check_names(files)
        found = batches.propose(
            files, get_analysis(given["analysis"]), self.user, given["folders_are_groups"]
        )
        return Response({"samples": list(map(vars, found))})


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
        duplicate = (
            Sample.objects.visible_to(self.user)
            .filter(digest=uploads.joint_digest(files))
            .order_by("created_at")
            .first()
        )
        return Response({"job": job.id, "duplicate_of": duplicate and duplicate.id}, status=202)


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
        manifest, name = _manifest_among(files, given["manifest"]), given["study"]
        study = study_named(name, clinic, given["analysis"], self.user) if name else None
        arguments = {
            "analysis": given["analysis"],
            "manifest": manifest,
            "uploads": [str(f.id) for f in files],
            "study": study and str(study.id),
        }
        return Response(
            {"job": enqueue("import", user=self.user, clinic=clinic.id, **arguments).id}, status=202
        )

    @extend_schema(responses=shapes.ImportedSerializer)
    def retrieve(self, request: Request, id: str) -> Response:
        """The job, with its study and its rows as they now stand."""
        job = self.get_object()
        job.rows = rows_as_they_stand(job)
        return Response(shapes.ImportedSerializer(job).data)


def _manifest_among(files: Sequence[Upload], wanted: str) -> str:
    """The manifest's path among the uploads, which leads into a zip if one holds it."""
    names = [file.name for file in files]
    if not wanted:
        if len(names) > 1:
            raise InputError("There are several uploads.", "Give `manifest`.", code="bad_request")
        return names[0]
    wanted = relative_name(wanted)
    zips = [name for name in names if name.lower().endswith(".zip")]
    if wanted in names or any(wanted.startswith(f"{name}/") for name in zips):
        return wanted
    if len(zips) != 1:
        raise InputError("No upload has this name.", file=wanted, code="bad_request")
    return f"{zips[0]}/{wanted}"


class Previews(Resource):
    @extend_schema(request=shapes.PreviewSerializer, responses={202: StartedSerializer})
    def create(self, request: Request) -> Response:
        """Analyse a small part of uploads. The job's `output.preview` has pictures, marks and guesses."""
        given = self.read(shapes.PreviewSerializer)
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
