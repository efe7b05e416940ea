from typing import Any, get_args
from urllib.parse import quote

from django.urls import reverse
from drf_spectacular.utils import extend_schema_field, inline_serializer
from rest_framework import serializers

from webapp.accounts.serializers import ClinicField
from webapp.common.api import FiniteFloat, ModelSerializer, Serializer
from webapp.reports.correcting import Action
from webapp.reports.downloads import downloads_of
from webapp.reports.logos import LogoField
from webapp.reports.models import (
    Comment,
    Correction,
    Finding,
    Letterhead,
    Notification,
    Report,
    Status,
)
from webapp.reports.unlisted import MAX_KEYS

MAX_KEYS_PER_CORRECTION = 10_000
MAX_LETTERHEAD_LINES = 6


@extend_schema_field({"type": "object", "additionalProperties": {"type": "object"}})
class SummaryField(serializers.JSONField):
    pass


class CarriedSerializer(Serializer):
    from_version = serializers.IntegerField()
    carried = serializers.IntegerField()
    lost = serializers.IntegerField(help_text="Those whose finding is no longer there.")


class ReportSerializer(ModelSerializer):
    carried_corrections = CarriedSerializer(
        source="carried", allow_null=True, help_text="Where a rerun of a corrected report made this version."
    )
    analysis = serializers.CharField(source="sample.analysis")
    is_summarized = serializers.BooleanField(help_text="False while `summary` lags behind a correction.")
    summary = SummaryField(
        source="assessment_data.summary", help_text="Name -> {value, unit, interval, ...}."
    )
    warnings = serializers.ListField(source="assessment_data.warnings", child=serializers.DictField())
    files = serializers.SerializerMethodField(help_text="The analysis's own files.")

    class Meta:
        model = Report
        fields = [
            *(
                "id",
                "sample",
                "analysis",
                "version",
                "status",
                "revision",
                "superseded_by",
                "summary",
                "warnings",
            ),
            *("files", "doubt", "signature", "reason", "created_at", "changed_at", "decided_at"),
            *("carried_corrections", "is_summarized"),
        ]

    @extend_schema_field(
        inline_serializer(
            "File",
            {
                "name": serializers.CharField(),
                "title": serializers.CharField(),
                "size": serializers.IntegerField(),
                "is_corrected": serializers.BooleanField(help_text="It agrees with the signed report."),
                "url": serializers.URLField(),
            },
            many=True,
        )
    )
    def get_files(self, report: Report) -> list[dict[str, Any]]:
        base = self.context["request"].build_absolute_uri(reverse("api-report-detail", args=[report.id]))
        return [
            {
                "name": file.path,
                "title": file.title,
                "size": file.size,
                "is_corrected": file.is_corrected,
                "url": f"{base}files/{quote(file.path)}",
            }
            for file in downloads_of(report)
        ]


class ReportDetailSerializer(ReportSerializer):
    figures = serializers.ListField(source="assessment_data.figures", child=serializers.DictField())
    tables = serializers.ListField(source="assessment_data.tables", child=serializers.DictField())
    notes = serializers.ListField(source="assessment_data.notes", child=serializers.CharField())
    provenance = serializers.DictField(source="result.document.provenance.model_dump")
    finding_count = serializers.IntegerField(source="result.document.finding_count")

    class Meta(ReportSerializer.Meta):
        fields = [*ReportSerializer.Meta.fields, "figures", "tables", "notes", "provenance", "finding_count"]


class FindingSerializer(ModelSerializer):
    """Takes the report's corrections, by key, from its context."""

    label = serializers.SerializerMethodField()  # type: ignore[assignment]
    id = serializers.UUIDField(allow_null=True, help_text="Null until it is listed.")
    machine_label = serializers.SerializerMethodField()
    excluded = serializers.SerializerMethodField()

    class Meta:
        model = Finding
        fields = [
            *("id", "key", "label", "machine_label", "confidence", "excluded", "is_added"),
            *("source", "x", "y", "frame", "measurements"),
        ]

    def get_label(self, finding: Finding) -> str:
        return str(self.context["corrections"].get(finding.key, finding).label)

    def get_machine_label(self, finding: Finding) -> str | None:
        return None if finding.is_added else finding.label

    def get_excluded(self, finding: Finding) -> bool:
        correction = self.context["corrections"].get(finding.key)
        return bool(correction and correction.excluded)


class KeySerializer(Serializer):
    key = serializers.CharField(
        required=False, trim_whitespace=False, help_text="Gives that finding, listed or not."
    )


class FileQuery(Serializer):
    as_analysed = serializers.BooleanField(
        default=False, help_text="The machine's own file, even once signed."
    )


class KeysSerializer(Serializer):
    keys = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False), min_length=1, max_length=MAX_KEYS
    )


class RevisionSerializer(Serializer):
    revision = serializers.IntegerField(help_text="The revision that you read.")


class RejectionSerializer(RevisionSerializer):
    reason = serializers.CharField(max_length=5000)


class PlaceSerializer(Serializer):
    source = serializers.CharField(trim_whitespace=False)  # type: ignore[assignment]
    x = FiniteFloat(min_value=-1e8, max_value=1e8)
    y = FiniteFloat(min_value=-1e8, max_value=1e8)
    frame = serializers.IntegerField(min_value=0, max_value=10**9, allow_null=True, default=None)


class ChangeSerializer(RevisionSerializer):
    action = serializers.ChoiceField(get_args(Action))
    keys = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False), default=list, max_length=MAX_KEYS_PER_CORRECTION
    )
    label = serializers.CharField(default="", help_text="For `relabel` and `add`.")  # type: ignore[assignment]
    place = PlaceSerializer(default=None, help_text="For `add`.")
    wait = serializers.BooleanField(
        default=True, help_text="If false, a report of very many findings answers before its summary is new."
    )


class CorrectionSerializer(ModelSerializer):
    user = serializers.CharField(source="user.username")

    class Meta:
        model = Correction
        fields = ["key", "finding", "machine_label", "label", "excluded", "user", "created_at"]


class CommentSerializer(ModelSerializer):
    user = serializers.CharField(source="user.username", read_only=True)

    class Meta:
        model = Comment
        fields = ["id", "report", "user", "text", "created_at"]
        read_only_fields = ["report"]


class NotificationSerializer(ModelSerializer):
    class Meta:
        model = Notification
        fields = ["id", "report", "decision", "is_read", "created_at"]


class ReportQuery(Serializer):
    changed_since = serializers.DateTimeField(required=False)
    status = serializers.ChoiceField(Status.choices, required=False)
    sample = serializers.UUIDField(required=False)


class LetterheadSerializer(Serializer):
    clinic = ClinicField(required=False, help_text="Its id or name; needed only if you are in several.")
    text = serializers.CharField(required=False, allow_blank=True, max_length=500, help_text="The address.")
    logo = LogoField(required=False, allow_blank=True, help_text="A PNG or JPEG in base64. Empty removes it.")

    def validate_text(self, text: str) -> str:
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if len(lines) > MAX_LETTERHEAD_LINES:
            raise serializers.ValidationError(f"Use {MAX_LETTERHEAD_LINES} lines at most.")
        return "\n".join(lines)

    def to_representation(self, letterhead: Letterhead) -> dict[str, str]:
        return super().to_representation(letterhead) | {"clinic": str(letterhead.clinic_id)}
