"""Finding samples, for the list page and the API alike."""

import django_filters
from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, Value, When

from webapp.intake.submitting import DETAILS
from webapp.jobs.models import Job, State
from webapp.reports.models import Report, Status
from webapp.samples.models import Sample

STATUSES = [
    choice
    for choice in (*State.choices, *Status.choices)
    if choice[0] not in ("succeeded", "superseded", "discarded")
]


def with_status(samples: QuerySet[Sample]) -> QuerySet[Sample]:
    """A sample's status is its current report's, or else what became of its last job."""
    last_job = Job.objects.filter(sample=OuterRef("id"), kind="analyze").order_by("-created_at")
    current = Report.objects.filter(sample=OuterRef("id"), is_current=True)
    return samples.alias(
        job_state=Subquery(last_job.values("state")[:1]), report_status=Subquery(current.values("status"))
    ).annotate(
        status=Case(
            When(report_status__isnull=False, then="report_status"),
            When(job_state=State.SUCCEEDED, then=Value(Status.REJECTED.value)),
            default="job_state",
        )
    )


class SampleFilter(django_filters.FilterSet):
    q = django_filters.CharFilter(
        method="search", label="Part of a name, accession, subject, group or outcome"
    )
    accession = django_filters.CharFilter(lookup_expr="iexact")
    subject = django_filters.CharFilter(lookup_expr="iexact")
    group = django_filters.CharFilter(lookup_expr="iexact")
    analysis = django_filters.CharFilter(lookup_expr="iexact")
    clinic = django_filters.UUIDFilter("clinic_id")
    status = django_filters.ChoiceFilter(choices=STATUSES)
    since = django_filters.DateFilter("created_at", "date__gte")
    until = django_filters.DateFilter("created_at", "date__lte")

    def search(self, samples: QuerySet[Sample], name: str, text: str) -> QuerySet[Sample]:
        for word in text.split()[:10]:
            matches = [(f"{field}__icontains", word) for field in DETAILS]
            samples = samples.filter(Q(*matches, _connector=Q.OR))
        return samples
