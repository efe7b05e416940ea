"""The base of the API's resources, and fields that several use."""

import math
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import exceptions, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.common.formats import Pages

Serializer = serializers.Serializer[Any]
ModelSerializer = serializers.ModelSerializer[Any]


class Resource(viewsets.GenericViewSet[Any]):
    """Starts from the rows that the user may see, so that any other is a 404."""

    lookup_value_converter = "uuid"
    lookup_url_kwarg = "id"
    lookup_field = "id"

    @property
    def user(self) -> Any:
        return self.request.user

    def get_queryset(self) -> QuerySet[Any]:
        rows: Any = super().get_queryset()
        visible: QuerySet[Any] = rows.visible_to(self.user) if self.user.is_authenticated else rows.none()
        return visible

    def read(self, serializer: type[Serializer], data: Any = None) -> dict[str, Any]:
        """The validated body, or the validated `data`."""
        given = serializer(
            data=self.request.data if data is None else data, context={"request": self.request}
        )
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)

    def page(
        self, rows: QuerySet[Any], serializer: type[Serializer], ordering: str, **context: Any
    ) -> Response:
        """A page of rows that belong to this resource's row."""
        pages = Pages()
        pages.ordering = ordering
        chosen = pages.paginate_queryset(rows, self.request)
        return pages.get_paginated_response(
            serializer(chosen, many=True, context={"request": self.request, **context}).data
        )

    def answer(self, row: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(row).data, status=status)


def byte_count(request: Request, header: str) -> int:
    text = request.headers.get(header, "")
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise exceptions.ParseError(f"Send the header {header}, with a number of bytes.")
    return int(text)


class FiniteFloat(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        number = super().to_internal_value(data)
        if not math.isfinite(number):
            self.fail("invalid")
        return number


@extend_schema_field({"type": "string", "format": "uuid"})
class VisibleRow(serializers.PrimaryKeyRelatedField[Any]):
    """The id of a row that the user may see."""

    default_error_messages = {"does_not_exist": "You have none with the id {pk_value}."}

    def __init__(self, **options: Any) -> None:
        super().__init__(pk_field=serializers.UUIDField(), **options)

    def get_queryset(self) -> QuerySet[Any]:
        rows: Any = super().get_queryset()
        visible: QuerySet[Any] = rows.visible_to(self.context["request"].user)
        return visible


@extend_schema_field({"$ref": "#/components/schemas/Parameters"})
class ParametersField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        if not isinstance(values, dict):
            raise serializers.ValidationError('Give a JSON object, such as {"fps": 50}.')
        return values


@extend_schema_field({"allOf": [{"$ref": "#/components/schemas/Error"}], "nullable": True})
class ErrorField(serializers.JSONField):
    pass


FILE = {(200, "application/octet-stream"): bytes}
