"""The tus 1.0 resumable upload protocol, with its creation and termination extensions."""

import base64
import fcntl
import io
from typing import Any

from django.conf import settings
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.core.errors import InputError
from webapp.common.api import Resource, Serializer, byte_count
from webapp.common.errors import Conflict
from webapp.common.files import release_database
from webapp.samples import uploads
from webapp.samples.models import Upload

VERSION = "1.0.0"
CHUNK_TYPE = "application/offset+octet-stream"


class WrongVersion(exceptions.APIException):
    status_code = 412
    default_code = "bad_request"
    default_detail = f"Send the header Tus-Resumable: {VERSION}."


class Busy(exceptions.APIException):
    status_code = 423
    default_code = "busy"
    default_detail = "Another request is writing to this upload."


def _headers(*names: str) -> list[OpenApiParameter]:
    return [OpenApiParameter(name, str, "header", required=True) for name in ("Tus-Resumable", *names)]


class Uploads(Resource):
    queryset = Upload.objects.all()
    serializer_class = Serializer

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method not in ("OPTIONS", "GET") and request.headers.get("Tus-Resumable") != VERSION:
            raise WrongVersion

    @property
    def default_response_headers(self) -> dict[str, str]:
        return super().default_response_headers | {"Tus-Resumable": VERSION, "Tus-Version": VERSION}

    def get_object(self) -> Any:
        """An upload whose bytes so far are lost is gone, so that its client starts again."""
        upload = super().get_object()
        if upload.received < upload.size and not upload.partial_path.exists():
            raise exceptions.NotFound
        return upload

    def options(self, request: Any, *args: Any, **kwargs: Any) -> Response:
        headers = {"Tus-Extension": "creation,termination", "Tus-Max-Size": str(settings.MAX_UPLOAD_BYTES)}
        return Response(status=204, headers=headers)

    @extend_schema(
        parameters=_headers("Upload-Length", "Upload-Metadata"), request=None, responses={201: None}
    )
    def create(self, request: Request) -> Response:
        """Start an upload. The metadata holds `filename`, and may hold `relativePath`.

        `Location` ends in the id to give to `POST samples/`.
        """
        upload = uploads.start_upload(self.user, _file_name(request), byte_count(request, "Upload-Length"))
        uploads.finish(upload)
        return Response(status=201, headers={"Location": reverse("api-upload-detail", args=[upload.id])})

    @extend_schema(parameters=_headers(), responses={200: None})
    def retrieve(self, request: Request, id: str) -> Response:
        """`Upload-Offset` says where to carry on. tus clients ask with HEAD."""
        upload = self.get_object()
        if upload.sample_id:
            raise exceptions.NotFound  # so that a client that remembers it starts a new one
        uploads.finish(upload)
        return Response(headers={"Upload-Offset": str(upload.received), "Upload-Length": str(upload.size)})

    @extend_schema(parameters=_headers("Upload-Offset"), request={CHUNK_TYPE: bytes}, responses={204: None})
    def partial_update(self, request: Request, id: str) -> Response:
        """Send the next bytes."""
        upload = self.get_object()
        if request.content_type != CHUNK_TYPE:
            raise exceptions.UnsupportedMediaType(request.content_type)
        offset = byte_count(request, "Upload-Offset")
        if offset + byte_count(request, "Content-Length") > upload.size:
            raise InputError("That is more than Upload-Length promised.", file=upload.name, code="too_large")
        if upload.received == upload.size:
            _check_offset(upload, offset)
        else:
            _write(upload, offset, request)
        uploads.finish(upload)
        return Response(status=204, headers={"Upload-Offset": str(upload.received)})

    @extend_schema(parameters=_headers())
    def destroy(self, request: Request, id: str) -> Response:
        if not uploads.discard(self.get_object()):
            raise Conflict("This file is part of a sample.")
        return Response(status=204)


def _write(upload: Upload, offset: int, request: Request) -> None:
    with upload.partial_path.open("r+b") as partial:
        try:
            fcntl.flock(partial, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy from None
        upload.refresh_from_db()
        _check_offset(upload, offset)
        release_database()
        uploads.append(upload, partial, request.stream or io.BytesIO())


def _check_offset(upload: Upload, offset: int) -> None:
    if offset != upload.received:
        raise Conflict(f"The upload stands at byte {upload.received}, not {offset}.")


def _file_name(request: Request) -> str:
    pairs = (pair.strip().partition(" ") for pair in request.headers.get("Upload-Metadata", "").split(","))
    metadata = {key: value for key, _, value in pairs if value}
    try:
        encoded = next(metadata[key] for key in ("relativePath", "filename", "name") if key in metadata)
        return base64.b64decode(encoded, validate=True).decode()
    except (StopIteration, ValueError):
        raise exceptions.ParseError("Upload-Metadata must hold `filename`, in base64.") from None
