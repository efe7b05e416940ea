import re

from django.db.models import Prefetch
from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.core.findings import Place
from webapp.accounts import audit
from webapp.accounts.serializers import chosen_clinic
from webapp.common.api import FILE, Resource
from webapp.common.files import attachment, serve
from webapp.common.spreadsheets import csv_download, xlsx_download
from webapp.jobs.serializers import StartedSerializer
from webapp.reports import correcting, downloads, review, sheets, summaries, unlisted
from webapp.reports import serializers as shapes
from webapp.reports.models import Finding, Letterhead, Notification, Report, Result


class Reports(Resource):
    queryset = Report.objects.select_related("sample__clinic", "result").defer("result__document_json")
    serializer_class = shapes.ReportDetailSerializer
    filter_backends = ()

    @extend_schema(parameters=[shapes.ReportQuery], responses=shapes.ReportSerializer(many=True))
    def list(self, request: Request) -> Response:
        """Reports in the order in which they last changed."""
        query = request.query_params.dict()
        if "changed_since" in query:  # an unescaped + in the time zone arrives as a space
            query["changed_since"] = re.sub(
                r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", query["changed_since"]
            )
        filters = self.read(shapes.ReportQuery, query)
        if "changed_since" in filters:
            filters["changed_at__gte"] = filters.pop("changed_since")
        return self.page(self.get_queryset().filter(**filters), shapes.ReportSerializer, "changed_at")

    @extend_schema(responses=shapes.ReportSerializer(many=True))
    @action(["GET"], detail=False)
    def worklist(self, request: Request) -> Response:
        """The preliminary reports of the clinics that you manage, oldest and most doubtful first."""
        # Joined in the same query, results would be read for the whole archive before it is narrowed.
        waiting = Report.objects.awaiting(self.user).select_related("sample")
        results = Prefetch("result", Result.objects.defer("document_json"))
        return self.page(waiting.prefetch_related(results), shapes.ReportSerializer, "ranked_at")

    def retrieve(self, request: Request, id: str) -> Response:
        return self.answer(self._seen("viewed a report"))

    @extend_schema(parameters=[shapes.KeySerializer], responses=shapes.FindingSerializer(many=True))
    @action(["GET"], detail=True)
    def findings(self, request: Request, id: str) -> Response:
        """The listed findings, as corrected. `csv/` has every finding."""
        report = self.get_object()
        review.record(self.user, "viewed findings", report, revision=report.revision)
        corrections = {correction.key: correction for correction in report.corrections.all()}
        if key := self.read(shapes.KeySerializer, request.query_params).get("key"):
            found = filter(None, [unlisted.looked_up(report.result, key)])
            results = shapes.FindingSerializer(found, many=True, context={"corrections": corrections}).data
            return Response({"results": results, "next": None})
        rows = report.findings().defer("thumbnail")
        return self.page(rows, shapes.FindingSerializer, "position", corrections=corrections)

    @extend_schema(request=shapes.KeysSerializer, responses={202: StartedSerializer})
    @findings.mapping.post
    def list_findings(self, request: Request, id: str) -> Response:
        """Make unlisted or added findings searchable. The job's `output.findings` maps keys to ids."""
        job = unlisted.start_listing(
            self.get_object().result, self.read(shapes.KeysSerializer)["keys"], self.user
        )
        return Response({"job": job.id}, status=202)

    @extend_schema(responses=shapes.CorrectionSerializer(many=True))
    @action(["GET"], detail=True)
    def corrections(self, request: Request, id: str) -> Response:
        return self.page(
            self.get_object().corrections.select_related("user"), shapes.CorrectionSerializer, "key"
        )

    @extend_schema(request=shapes.ChangeSerializer)
    @corrections.mapping.post
    def correct(self, request: Request, id: str) -> Response:
        """Correct findings, and get the report with its new summary. An approved one gives a new version."""
        report, given = self._managed(), self.read(shapes.ChangeSerializer)
        place = Place(**given["place"]) if given["place"] else None
        change = correcting.Change(given["action"], given["keys"], given["label"], place)
        return self.answer(
            correcting.correct(report, self.user, given["revision"], change, wait=given["wait"])
        )

    @extend_schema(request=shapes.RevisionSerializer)
    @action(["POST"], detail=True)
    def approve(self, request: Request, id: str) -> Response:
        """Sign the report. 409 if it has changed since `revision`."""
        return self.answer(review.approve(self._managed(), self.user, **self.read(shapes.RevisionSerializer)))

    @extend_schema(request=shapes.RejectionSerializer)
    @action(["POST"], detail=True)
    def reject(self, request: Request, id: str) -> Response:
        return self.answer(review.reject(self._managed(), self.user, **self.read(shapes.RejectionSerializer)))

    @extend_schema(request=shapes.RevisionSerializer)
    @action(["POST"], detail=True)
    def discard(self, request: Request, id: str) -> Response:
        """Drop a draft, so that the approved version stands as if there had been none."""
        return self.answer(review.discard(self._managed(), self.user, **self.read(shapes.RevisionSerializer)))

    @extend_schema(responses=shapes.CommentSerializer(many=True))
    @action(["GET"], detail=True)
    def comments(self, request: Request, id: str) -> Response:
        return self.page(
            self.get_object().comments.select_related("user"), shapes.CommentSerializer, "created_at"
        )

    @extend_schema(request=shapes.CommentSerializer, responses={201: shapes.CommentSerializer})
    @comments.mapping.post
    def comment(self, request: Request, id: str) -> Response:
        comment = review.comment(self.get_object(), self.user, **self.read(shapes.CommentSerializer))
        return Response(shapes.CommentSerializer(comment).data, status=201)

    @extend_schema(responses={(200, "application/pdf"): bytes})
    @action(["GET"], detail=True)
    def pdf(self, request: Request, id: str) -> HttpResponse:
        from webapp.reports.pdf import report_pdf

        report = self._seen("downloaded the PDF")
        return attachment(report_pdf(report), f"{_file_name(report)}.pdf")

    @extend_schema(responses=FILE)
    @action(["GET"], detail=True)
    def csv(self, request: Request, id: str) -> HttpResponse:
        """Every finding, as corrected, beside the machine's label."""
        report = self._seen("downloaded the CSV")
        return csv_download(sheets.findings_sheet(report), _file_name(report))

    @extend_schema(responses=FILE)
    @action(["GET"], detail=True)
    def xlsx(self, request: Request, id: str) -> HttpResponse:
        """The summary and every finding, as corrected."""
        report = self._seen("downloaded the XLSX")
        workbook = {
            "Summary": sheets.summary_sheet(report),
            "Findings": sheets.findings_sheet(report),
            "Report": sheets.about_sheet(report),
        }
        return xlsx_download(workbook, _file_name(report))

    @extend_schema(parameters=[shapes.FileQuery], responses=FILE)
    def file(self, request: Request, id: str, path: str) -> HttpResponseBase:
        """A file of the result folder; once the report is signed, as corrected. Takes a `Range` header."""
        report = self.get_object()
        result = report.result
        if path not in result.sizes:
            raise exceptions.NotFound
        key, size = f"{result.prefix}/{path}", result.sizes[path]
        is_download = any(download["path"] == path for download in result.downloads)
        if is_download:
            if not self.read(shapes.FileQuery, request.query_params)["as_analysed"]:
                key, size = downloads.as_signed(report, path, self.user) or (key, size)
            review.record(self.user, "downloaded a file", report, file=path)
        return serve(request, key, path.rpartition("/")[2], size, download=is_download)

    def _seen(self, action: str) -> Report:
        report = summaries.up_to_date(self.get_object())
        review.record(self.user, action, report, revision=report.revision)
        return report

    def _managed(self) -> Report:
        report: Report = self.get_object()
        self.user.must_manage(report.sample.clinic_id)
        return report


def _file_name(report: Report) -> str:
    return f"{report.title} v{report.version} {report.status}"


class Thumbnails(Resource):
    queryset = Finding.objects.exclude(thumbnail=b"").only("thumbnail")
    filter_backends = ()

    @extend_schema(responses={(200, "image/jpeg"): bytes})
    @action(["GET"], detail=True)
    def thumbnail(self, request: Request, id: str) -> HttpResponse:
        headers = {"Content-Type": "image/jpeg", "Cache-Control": "private, max-age=3600"}
        return HttpResponse(self.get_object().thumbnail, headers=headers)


class Notifications(mixins.ListModelMixin, Resource):
    """Decisions on your clinics' reports, newest first."""

    queryset = Notification.objects.all()
    serializer_class = shapes.NotificationSerializer

    @extend_schema(request=None, responses={204: None})
    @action(["POST"], detail=False, url_path="read")
    def read_all(self, request: Request) -> Response:
        self.get_queryset().update(is_read=True)
        return Response(status=204)


class Letterheads(Resource):
    queryset = Letterhead.objects.select_related("clinic")
    serializer_class = shapes.LetterheadSerializer
    filter_backends = ()

    def list(self, request: Request) -> Response:
        return self.page(self.get_queryset(), shapes.LetterheadSerializer, "clinic_id")

    @extend_schema(responses={200: shapes.LetterheadSerializer})
    def create(self, request: Request) -> Response:
        """Set a clinic's letterhead. Managers only. What is left out stays as it is."""
        given = self.read(shapes.LetterheadSerializer)
        clinic = chosen_clinic(self.user, given.pop("clinic", None))
        self.user.must_manage(clinic.id)
        if "logo" in given:
            given["logo"] = given["logo"] or b""
        letterhead, _ = Letterhead.objects.update_or_create(given, clinic=clinic)
        audit.record(self.user, "changed the letterhead", clinic.id)
        return self.answer(letterhead)
