from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.core.errors import InputError
from analysis.core.result import Assessment
from webapp.accounts import audit
from webapp.accounts.models import User
from webapp.catalog.api import AnalysisField
from webapp.common.api import Resource, Serializer
from webapp.samples.models import Sample

MAX_COLUMNS = 24
_OBJECTS = {"type": "array", "items": {"type": "object"}}
FIGURES = {
    200: {
        "type": "object",
        "description": "Shaped as a report's.",
        "required": ["summary", "figures", "tables", "notes"],
        "properties": {
            "summary": {"type": "object", "additionalProperties": {"type": "object"}},
            "figures": _OBJECTS,
            "tables": _OBJECTS,
            "notes": {"type": "array", "items": {"type": "string"}},
        },
    }
}


class ScopeSerializer(Serializer):
    clinic = serializers.UUIDField(required=False)
    analysis = AnalysisField(required=False)


class ActivitySerializer(ScopeSerializer):
    days = serializers.IntegerField(default=30, min_value=1, max_value=36_500)


class ComparisonSerializer(ScopeSerializer):
    sample = serializers.ListField(child=serializers.UUIDField(), default=list, max_length=MAX_COLUMNS)
    group = serializers.ListField(child=serializers.CharField(), default=list, max_length=MAX_COLUMNS)
    control = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="One of the groups; else the one named as a control, or the first.",
    )


def activity_for(user: User, days: int, **scope: Any) -> Assessment:
    from webapp.dashboard.activity import activity  # NumPy loads on first use, to keep the server small

    return activity(Sample.objects.visible_to(user).filter(**scope), days, scope.get("analysis", ""))


def comparison_for(user: User, sample: list[Any], group: list[str], control: str, **scope: Any) -> Assessment:
    from webapp.dashboard.comparison import compare_groups, compare_samples

    samples = Sample.objects.visible_to(user)
    if sample:
        found = samples.in_bulk(sample)
        if found.keys() != set(sample):
            raise Http404
        for seen in found.values():
            audit.record(user, "compared a sample", seen.clinic_id, sample=seen.id)
        return compare_samples([found[id] for id in dict.fromkeys(sample)])
    if not group or "analysis" not in scope:
        raise InputError("Choose samples, or an analysis and its groups.", code="bad_request")
    return compare_groups(samples.filter(**scope), scope["analysis"], group, control)


class Dashboard(Resource):
    filter_backends, pagination_class = (), None

    @extend_schema(parameters=[ActivitySerializer], responses=FIGURES)
    def list(self, request: Request) -> Response:
        """Throughput, turnaround and failures; with `analysis`, also each of its measurements over time."""
        return Response(
            activity_for(self.user, **self.read(ActivitySerializer, request.query_params)).model_dump()
        )


class Comparison(Resource):
    filter_backends, pagination_class = (), None

    @extend_schema(parameters=[ComparisonSerializer], responses=FIGURES)
    def list(self, request: Request) -> Response:
        """Repeat `sample` to set samples side by side, or `group`, with `analysis`, for groups."""
        return Response(
            comparison_for(self.user, **self.read(ComparisonSerializer, request.query_params)).model_dump()
        )
