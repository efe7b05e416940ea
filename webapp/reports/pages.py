from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.templatetags.static import static
from django.urls import reverse

from analysis.report.rendering import browser_settings, parameters_as_used
from webapp.accounts.models import Clinic, User
from webapp.accounts.pages import SignedInRequest
from webapp.common.pages import page_of
from webapp.reports import review
from webapp.reports.downloads import downloads_of
from webapp.reports.labels import labels_for, labels_in
from webapp.reports.models import Comment, Letterhead, Notification, Report, Status
from webapp.reports.serializers import LetterheadSerializer
from webapp.reports.tables import corrections_of

LISTED_FIELDS = ("id", "key", "source", "x", "y", "frame", "label", "confidence", "measurements")


def headline_numbers() -> Any:
    """To prefetch, where reports show their `headline`."""
    return Prefetch("layout")


def _report(request: SignedInRequest, id: UUID) -> Report:
    reports = Report.objects.visible_to(request.user).select_related("sample__clinic", "result", "decided_by")
    report = get_object_or_404(reports, id=id)
    review.record(request.user, "viewed a report", report, revision=report.revision)
    return report


def _changeable_parts(report: Report, user: User) -> dict[str, Any]:
    versions = list(report.sample.reports.defer("assessment_json").order_by("-version"))
    draft = next((version for version in versions if version.status == Status.PRELIMINARY), None)
    manages = user.manages(report.sample.clinic_id)
    can_correct = manages and (report == draft or (report.status == Status.APPROVED and not draft))
    comments = Comment.objects.filter(report__sample=report.sample).select_related("user", "report")
    pictured = report.corrections.filter(finding__is_added=True)
    return {
        "report": report,
        "analysis": report.sample.declared,
        "state": {
            "id": report.id,
            "version": report.version,
            "revision": report.revision,
            "status": report.status,
            "is_summarized": report.is_summarized,
            "can_correct": can_correct,
            "corrections": [correction.model_dump() for correction in corrections_of(report)],
            "pictured": dict(pictured.exclude(finding__thumbnail=b"").values_list("key", "finding")),
        },
        "downloads": downloads_of(report),
        "versions": versions,
        "draft": draft,
        "comments": comments.defer("report__assessment_json").order_by("created_at"),
        "can_decide": manages and report == draft,
        "can_correct": can_correct,
    }


def report_page(request: SignedInRequest, id: UUID) -> HttpResponse:
    report = _report(request, id)
    Notification.objects.filter(user=request.user, report=report).update(is_read=True)
    analysis, document = report.sample.declared, report.result.document
    api = reverse("api-report-detail", args=[report.id])
    used = {label.value for label in labels_in(report)}
    labels = [label for label in labels_for(report.result) if label.assignable or label.value in used]
    settings: dict[str, Any] = browser_settings(analysis, document) | {
        "labels": list(map(asdict, labels)),
        "api": api,
        "sample": report.sample_id,
        "findings": list(report.findings().filter(is_added=False).values(*LISTED_FIELDS)),
        "views": [view.model_dump() for view in document.views],
    }
    settings["viewer"] = static(settings["viewer"])
    context = _changeable_parts(report, request.user) | {
        "result": document,
        "settings": settings,
        "parameters": parameters_as_used(analysis, document),
        "file_url": lambda path: reverse("api-report-file", args=[report.id, path]),
    }
    return render(request, "reports/report.html", context)


def report_changes(request: SignedInRequest, id: UUID) -> HttpResponse:
    """The parts of the page that a step of the review changes, with the revision that they show."""
    context = _changeable_parts(_report(request, id), request.user)
    return render(request, "reports/changes.html", context | {"is_update": True})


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


def letterhead_page(request: SignedInRequest) -> HttpResponse:
    clinics = Clinic.objects.managed_by(request.user)
    known = {
        one.clinic_id: one for one in Letterhead.objects.filter(clinic__in=clinics).select_related("clinic")
    }
    forms = [
        (clinic, LetterheadSerializer(known.get(clinic.id, Letterhead(clinic=clinic))).data)
        for clinic in clinics
    ]
    return render(request, "reports/letterheads.html", {"forms": forms})
