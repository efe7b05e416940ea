"""Finding samples, for the list page and the API alike."""

import django_filters
from django.db.models import Q, QuerySet

from webapp.intake.submitting import DETAILS
from webapp.jobs.models import State
from webapp.reports.models import Status
from webapp.samples.models import Sample

STATUSES = [
    choice
    for choice in (*State.choices, *Status.choices)
    if choice[0] not in ("succeeded", "superseded", "discarded")
]


class SampleFilter(django_filters.FilterSet):
    q = django_filters.CharFilter(
        method="search", label="Part of a name, accession, subject, group or outcome"
    )
    accession = django_filters.CharFilter(lookup_expr="iexact")
    subject = django_filters.CharFilter(lookup_expr="iexact")
    group = django_filters.CharFilter(lookup_expr="iexact")
    analysis = django_filters.CharFilter(lookup_expr="iexact")
    clinic = django_filters.UUIDFilter("clinic_id")
    study = django_filters.UUIDFilter("memberships__study")
    status = django_filters.ChoiceFilter(choices=STATUSES)
    since = django_filters.DateFilter("created_at", "date__gte")
    until = django_filters.DateFilter("created_at", "date__lte")

    def search(self, samples: QuerySet[Sample], name: str, text: str) -> QuerySet[Sample]:
        for word in text.split()[:10]:
            matches = [(f"{field}__icontains", word) for field in DETAILS]
            samples = samples.filter(Q(*matches, _connector=Q.OR))
        return samples
