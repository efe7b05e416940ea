from typing import Any

from rest_framework import serializers

from analysis.core.inputs import MAX_FILES
from webapp.accounts.api import ClinicField
from webapp.catalog.api import AnalysisField
from webapp.common.api import ModelSerializer, ParametersField, Serializer, VisibleRow
from webapp.intake.submitting import DETAILS
from webapp.jobs.api import JobSerializer, StartedSerializer
from webapp.reports.models import Report
from webapp.samples.models import Preset, Sample, Upload

CLINIC_HELP = "Its id or name; needed only if you are in several."


class DetailsSerializer(ModelSerializer):
    class Meta:
        model = Sample
        fields = DETAILS


class FilesSerializer(Serializer):
    analysis = AnalysisField()
    uploads = serializers.ListField(
        child=serializers.CharField(), default=list, max_length=MAX_FILES, help_text="Finished uploads' ids."
    )

    def validate_uploads(self, uploads: list[str]) -> list[Any]:
        """An upload's whole address does as well as its id."""
        return [
            serializers.UUIDField().run_validation(text.rstrip("/").rpartition("/")[2]) for text in uploads
        ]


class InspectionSerializer(FilesSerializer):
    parameters = ParametersField(default=dict)


class SubmissionSerializer(InspectionSerializer, DetailsSerializer):
    clinic = ClinicField(required=False, help_text=CLINIC_HELP)
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), default=list)
    preset = VisibleRow(queryset=Preset.objects.all(), default=None, allow_null=True)

    class Meta(DetailsSerializer.Meta):
        fields = ("analysis", "files", "uploads", "parameters", "preset", "clinic", *DETAILS)  # type: ignore[assignment]
        extra_kwargs = {"name": {"required": False, "allow_blank": True}}


class ImportSerializer(FilesSerializer):
    clinic = ClinicField(required=False, help_text=CLINIC_HELP)
    manifest = serializers.CharField(help_text="The name of the upload that is the manifest.")


class RerunSerializer(Serializer):
    parameters = ParametersField(
        default=dict, help_text="Changes to the last job's; null takes a value away."
    )


class AcceptedSerializer(Serializer):
    id = serializers.UUIDField(help_text="The sample.")
    job = serializers.UUIDField()
    duplicate_of = serializers.UUIDField(allow_null=True, help_text="An earlier sample with the same files.")


class InspectingSerializer(StartedSerializer):
    duplicate_of = serializers.UUIDField(allow_null=True)


class OriginalSerializer(ModelSerializer):
    class Meta:
        model = Upload
        fields = ["id", "name", "size"]


class VersionSerializer(ModelSerializer):
    class Meta:
        model = Report
        fields = ["id", "version", "status", "is_current"]


class SampleSerializer(ModelSerializer):
    status = serializers.CharField()
    jobs = JobSerializer(many=True, help_text="Newest first.")
    reports = VersionSerializer(many=True, help_text="Newest first.")

    class Meta:
        model = Sample
        fields = [
            "id",
            "clinic",
            "analysis",
            *DETAILS,
            "status",
            "is_imported",
            "created_at",
            "jobs",
            "reports",
        ]


class SampleDetailSerializer(SampleSerializer):
    files = OriginalSerializer(many=True)

    class Meta(SampleSerializer.Meta):
        fields = [*SampleSerializer.Meta.fields, "files"]
