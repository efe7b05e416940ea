from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.core.registry import analyses, get_analysis, suggested
from webapp.common.api import Serializer
from webapp.common.schema import parameter_schema


class AnalysisField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        return get_analysis(super().to_internal_value(data)).name


class NamesSerializer(Serializer):
    names = serializers.ListField(child=serializers.CharField(max_length=1000), min_length=1, max_length=1000)


class SuggestionSerializer(Serializer):
    analyses = serializers.ListField(child=serializers.CharField())


class Analyses(viewsets.ViewSet):
    @extend_schema(
        responses={
            200: {
                "type": "object",
                "properties": {
                    "results": {"type": "array", "items": {"type": "object"}},
                    "next": {"type": "string", "nullable": True},
                },
            }
        }
    )
    def list(self, request: Request) -> Response:
        """The analyses, each with its labels and the schema of its parameters."""
        results = [
            {
                "name": analysis.name,
                "title": analysis.title,
                "description": analysis.description,
                "accepts": analysis.accepts,
                "labels": [asdict(label) for label in analysis.labels],
                "parameters": parameter_schema(analysis.parameters),
            }
            for analysis in analyses().values()
        ]
        return Response({"results": results, "next": None})

    @extend_schema(request=NamesSerializer, responses=SuggestionSerializer)
    @action(["POST"], detail=False)
    def suggest(self, request: Request) -> Response:
        """The analyses that files of these names may be for, likeliest first. The names are not kept."""
        given = NamesSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        return Response({"analyses": suggested(given.validated_data["names"])})
