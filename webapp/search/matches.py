"""Search results, as the API and the page both give them."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.urls import reverse

from webapp.reports.models import Finding, Report, Result
from webapp.samples.models import Sample
from webapp.search.nearest import Search, similar_findings, similar_samples

THUMBNAILS_PER_SAMPLE = 4


def finding_matches(finding: Finding, search: Search) -> list[dict[str, Any]]:
    nearest = similar_findings(finding, search)
    reports = _current_reports([match.result for match, _ in nearest])
    return [
        _of_sample(match.result.sample, reports, similarity)
        | {
            "id": match.id,
            "key": match.key,
            "label": match.reviewed_label or match.label,
            "is_reviewed": bool(match.reviewed_label),
            "thumbnails": [_thumbnail(match.id)],
        }
        for match, similarity in nearest
    ]


def sample_matches(sample: Sample, search: Search) -> list[dict[str, Any]]:
    nearest = similar_samples(sample, search)
    results = [result for result, _ in nearest]
    reports = _current_reports(results)
    firsts = Finding.objects.filter(result__in=results, position__lt=THUMBNAILS_PER_SAMPLE, is_added=False)
    shown = list(firsts.values_list("result", "id"))
    return [
        _of_sample(result.sample, reports, similarity)
        | {
            "id": result.sample_id,
            "key": None,
            "label": result.sample.outcome or None,
            "is_reviewed": bool(result.sample.outcome),
            "thumbnails": [_thumbnail(id) for owner, id in shown if owner == result.id],
        }
        for result, similarity in nearest
    ]


def sample_thumbnails(sample: Sample) -> list[str]:
    report = sample.reports.order_by("-is_current", "-version").first()
    firsts = Finding.objects.filter(position__lt=THUMBNAILS_PER_SAMPLE, is_added=False).order_by("position")
    return (
        [_thumbnail(id) for id in firsts.filter(result=report.result_id).values_list("id", flat=True)]
        if report
        else []
    )


def _current_reports(results: Sequence[Result]) -> dict[UUID, UUID]:
    current = Report.objects.filter(sample__in=[result.sample_id for result in results], is_current=True)
    return dict(current.values_list("sample", "id"))


def _of_sample(sample: Sample, reports: dict[UUID, UUID], similarity: float) -> dict[str, Any]:
    return {
        "sample": sample.id,
        "sample_name": str(sample),
        "clinic_name": sample.clinic.name,
        "received_at": sample.created_at,
        "outcome": sample.outcome or None,
        "report": reports.get(sample.id),
        "similarity": similarity,
    }


def _thumbnail(id: UUID) -> str:
    return reverse("api-finding-thumbnail", args=[id])
