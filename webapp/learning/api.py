from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.accounts.api import ClinicField, chosen_clinic
from webapp.catalog.api import AnalysisField
from webapp.catalog.current import models_by_clinic
from webapp.catalog.models import Model
from webapp.common.api import ModelSerializer, Resource, Serializer
from webapp.jobs.api import JobSerializer, StartedSerializer
from webapp.jobs.models import Job
from webapp.learning import lifecycle


class TrainingSerializer(Serializer):
    analysis = AnalysisField()
    clinics = serializers.ListField(
        child=ClinicField(),
        default=list,
        max_length=200,
        help_text="Whose data to learn from; needed only if you are in several.",
    )


class Trainings(mixins.ListModelMixin, Resource):
    queryset = Job.objects.filter(kind="train")
    serializer_class = JobSerializer

    @extend_schema(request=TrainingSerializer, responses={202: StartedSerializer})
    def create(self, request: Request) -> Response:
        """Train a candidate from corrections and outcomes. The job's `output.model` is its id."""
        given = self.read(TrainingSerializer)
        clinics = list(dict.fromkeys(given["clinics"])) or [chosen_clinic(self.user, None)]
        return Response(
            {"job": lifecycle.start_training(self.user, given["analysis"], clinics).id}, status=202
        )


class TrainedModelSerializer(ModelSerializer):
    card = serializers.DictField(source="card.model_dump")
    current_for = serializers.SerializerMethodField(help_text="Those of your clinics that use it.")

    class Meta:
        model = Model
        fields = [
            "id",
            "analysis",
            "name",
            "is_starter",
            "is_searchable",
            "current_for",
            "created_at",
            "card",
        ]

    def get_current_for(self, model: Model) -> list[str]:
        return [str(clinic.id) for (clinic, _), used in self.context["in_use"].items() if used == model]


class TargetSerializer(Serializer):
    clinic = ClinicField(default=None, help_text="By default, each of the model's clinics that you manage.")


class Models(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    queryset = Model.objects.all()
    serializer_class = TrainedModelSerializer

    def get_serializer_context(self) -> dict[str, Any]:
        in_use = models_by_clinic(self.user) if self.user.is_authenticated else {}
        return {**super().get_serializer_context(), "in_use": in_use}

    @extend_schema(request=TargetSerializer)
    @action(["POST"], detail=True)
    def promote(self, request: Request, id: str) -> Response:
        """Use the model for new reports, and embed the archive again in the background."""
        model = self.get_object()
        lifecycle.promote(model, self.user, **self.read(TargetSerializer))
        return self.answer(model)

    @extend_schema(request=TargetSerializer)
    @action(["POST"], detail=True)
    def rollback(self, request: Request, id: str) -> Response:
        """Return to the model that was in use before this one."""
        model = self.get_object()
        lifecycle.roll_back(model, self.user, **self.read(TargetSerializer))
        return self.answer(model)
