import hashlib
import time
from contextlib import nullcontext
from functools import cache
from typing import Any
from uuid import UUID, uuid4

from django.http import HttpRequest, HttpResponse
from django.utils.http import parse_etags
from drf_spectacular.utils import extend_schema
from pydantic_core import to_json
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request

from webapp.accounts.models import User
from webapp.common.api import ErrorField, FiniteFloat, ModelSerializer, Resource, Serializer
from webapp.common.files import release_database
from webapp.common.prepared import Prepared
from webapp.jobs import queue, watcher
from webapp.jobs.models import Job

MAX_WAIT_SECONDS = 60


class JobSerializer(ModelSerializer):
    sample = serializers.UUIDField(source="sample_id", allow_null=True)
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


_DETAILS = JobDetailSerializer()  # one for all polls, since making its fields costs more than using them


@cache
def _visible_job(manages_all_clinics: bool) -> Prepared:
    user, job = User(manages_all_clinics=manages_all_clinics), uuid4()
    columns = {field.source_attrs[0] for field in _DETAILS.fields.values()}
    return Prepared(
        Job.objects.visible_to(user).filter(id=job).with_standing().values(*columns), job, user.id
    )


def _now(user: User, id: UUID) -> tuple[HttpResponse, bool]:
    """Also says whether the job has ended."""
    row = _visible_job(user.manages_all_clinics).first(id, user.id)
    if row is None:
        raise NotFound
    content = to_json(_DETAILS.to_representation(row))
    headers = {"Content-Type": "application/json", "ETag": f'"{hashlib.sha256(content).hexdigest()[:24]}"'}
    return HttpResponse(content, headers=headers), bool(row["finished_at"])


def poll(request: HttpRequest, user: User, id: UUID, seconds: float) -> HttpResponse:
    sent = [tag.removeprefix("W/") for tag in parse_etags(request.META.get("HTTP_IF_NONE_MATCH", ""))]
    deadline = time.monotonic() + min(MAX_WAIT_SECONDS, seconds)
    with watcher.changes_of(id) if seconds else nullcontext() as changed:
        response, has_ended = _now(user, id)
        known = sent or [response["ETag"]]
        while changed and response["ETag"] in known and not has_ended and time.monotonic() < deadline:
            release_database()
            changed.wait(deadline - time.monotonic())
            changed.clear()
            response, has_ended = _now(user, id)
    return (
        HttpResponse(status=304, headers={"ETag": response["ETag"]}) if response["ETag"] in sent else response
    )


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
    def retrieve(self, request: Request, id: Any) -> HttpResponse:
        """With `wait`, a change counts from the `If-None-Match` ETag, or else from now."""
        return poll(request, self.user, id, self.read(WaitSerializer, request.query_params)["wait"])

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, id: UUID) -> HttpResponse:
        queue.cancel(self.get_object(), self.user)
        return _now(self.user, id)[0]

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def retry(self, request: Request, id: UUID) -> HttpResponse:
        queue.retry(self.get_object(), self.user)
        return _now(self.user, id)[0]
