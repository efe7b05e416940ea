from typing import Any
from uuid import UUID

from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.templatetags.static import static
from django.urls import reverse

from analysis.report.rendering import browser_settings, parameters_as_used
from webapp.accounts.pages import SignedInRequest
from webapp.common.pages import page_of
from webapp.reports import review
from webapp.reports.models import Comment, Notification, Report, Status, Value
from webapp.reports.tables import corrections_of

LISTED_FIELDS = ("id", "key", "source", "x", "y", "frame", "label", "confidence", "measurements")


def headline_numbers(path: str = "numbers") -> Any:
    return Prefetch(path, Value.objects.filter(is_headline=True), to_attr="headline")


def _report(request: SignedInRequest, id: UUID) -> Report:
    reports = Report.objects.visible_to(request.user).select_related("sample__clinic", "result", "decided_by")
    report = get_object_or_404(reports, id=id)
    review.record(request.user, "viewed a report", report, revision=report.revision)
    return report


def _changeable_parts(report: Report) -> dict[str, Any]:
    corrections = [correction.model_dump() for correction in corrections_of(report)]
    state = {
        "revision": report.revision,
        "status": report.status,
        "identity": report.identity,
        "corrections": corrections,
    }
    return {"report": report, "state": state}


def report_page(request: SignedInRequest, id: UUID) -> HttpResponse:
    report = _report(request, id)
    Notification.objects.filter(user=request.user, report=report).update(is_read=True)
    analysis, document = report.sample.declared, report.result.document
    versions = list(report.sample.reports.defer("assessment_json").order_by("-version"))
    draft = next((version for version in versions if version.status == Status.PRELIMINARY), None)
    manages = request.user.manages(report.sample.clinic_id)
    api = reverse("api-report-detail", args=[report.id])
    kinds = {view.kind for view in document.views}
    settings = browser_settings(analysis, document) | {
        "api": api,
        "sample": report.sample_id,
        "findings": list(report.findings().filter(is_added=False).values(*LISTED_FIELDS)),
        "views": [view.model_dump() for view in document.views],
        "viewers": {kind: static(f"report/viewers/{kind}.js") for kind in kinds},
    }
    context = _changeable_parts(report) | {
        "analysis": analysis,
        "result": document,
        "settings": settings,
        "parameters": parameters_as_used(analysis, document),
        "file_url": lambda path: reverse("api-report-file", args=[report.id, path]),
        "versions": versions,
        "draft": draft,
        "comments": Comment.objects.filter(report__sample=report.sample)
        .select_related("user", "report")
        .defer("report__assessment_json")
        .order_by("created_at"),
        "can_decide": manages and report.status == Status.PRELIMINARY,
        "can_correct": manages and (report == draft or (report.status == Status.APPROVED and not draft)),
    }
    return render(request, "reports/report.html", context)


def report_changes(request: SignedInRequest, id: UUID) -> HttpResponse:
    """The parts of the page that a correction changes, with the revision that they show."""
    return render(request, "reports/changes.html", _changeable_parts(_report(request, id)))


def worklist(request: SignedInRequest) -> HttpResponse:
    waiting = Report.objects.awaiting(request.user).select_related("sample__clinic")
    page = page_of(request, waiting.prefetch_related(headline_numbers()))
    return render(request, "reports/worklist.html", {"page": page})


def next_to_review(request: SignedInRequest) -> HttpResponse:
    id = Report.objects.awaiting(request.user).values_list("id", flat=True).first()
    return redirect("report", id) if id else redirect("worklist")


def notifications(request: SignedInRequest) -> HttpResponse:
    rows = Notification.objects.visible_to(request.user).select_related(
        "report__sample__clinic", "report__decided_by"
    )
    page = page_of(request, rows.defer("report__assessment_json").order_by("-created_at"))
    return render(request, "reports/notifications.html", {"page": page})
