import hashlib
import time
from typing import Any

from django.utils.http import parse_etags
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.common.api import ErrorField, FiniteFloat, ModelSerializer, Resource, Serializer
from webapp.common.files import release_database
from webapp.jobs import queue, watcher
from webapp.jobs.models import Job

MAX_WAIT_SECONDS = 60


class JobSerializer(ModelSerializer):
    progress = serializers.FloatField(help_text="From 0 to 1.")
    error = ErrorField()
    report = serializers.UUIDField(source="output.report", allow_null=True)
    parameters = serializers.JSONField(source="arguments.parameters", allow_null=True)

    class Meta:
        model = Job
        fields = [
            *("id", "kind", "sample", "state", "progress", "stage", "error", "report", "parameters"),
            *("created_at", "started_at", "finished_at"),
        ]


class JobDetailSerializer(JobSerializer):
    place_in_queue = serializers.IntegerField(allow_null=True, help_text="1 for the next job to start.")
    lacks_worker = serializers.BooleanField(help_text="No worker that could run it is alive and has room.")

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "place_in_queue", "lacks_worker", "output"]


class StartedSerializer(Serializer):
    job = serializers.UUIDField()


class WaitSerializer(Serializer):
    wait = FiniteFloat(
        default=0,
        min_value=0,
        help_text=f"Hold the answer until the job changes; {MAX_WAIT_SECONDS} s at most.",
    )


class Jobs(Resource):
    queryset = Job.objects.all()
    serializer_class = JobDetailSerializer
    filter_backends = ()

    @extend_schema(parameters=[WaitSerializer], responses={200: JobDetailSerializer, 304: None})
    def retrieve(self, request: Request, id: Any) -> Response:
        """With `wait`, a change counts from the `If-None-Match` ETag, or else from now."""
        seconds = min(MAX_WAIT_SECONDS, self.read(WaitSerializer, request.query_params)["wait"])
        known = [tag.removeprefix("W/") for tag in parse_etags(request.headers.get("If-None-Match", ""))]
        response = self._after_change(id, known, seconds) if seconds else self._now()
        if response["ETag"] in known:
            return Response(status=304, headers={"ETag": response["ETag"]})
        return response

    def _now(self) -> Response:
        response = self.answer(self.get_object())
        response["ETag"] = f'"{hashlib.sha256(repr(response.data).encode()).hexdigest()[:24]}"'
        return response

    def _after_change(self, id: Any, known: list[str], seconds: float) -> Response:
        deadline = time.monotonic() + seconds
        with watcher.changes_of(id) as changed:
            response = self._now()
            known = known or [response["ETag"]]
            while (
                response["ETag"] in known and not response.data["finished_at"] and time.monotonic() < deadline
            ):
                release_database()
                changed.wait(deadline - time.monotonic())
                changed.clear()
                response = self._now()
        return response

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, id: str) -> Response:
        job = self.get_object()
        queue.cancel(job, self.user)
        return self.answer(job)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def retry(self, request: Request, id: str) -> Response:
        job = self.get_object()
        queue.retry(job, self.user)
        return self.answer(job)
