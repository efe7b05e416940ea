"""Every failure of a request, in the API's one shape or as a page."""

import errno
from collections.abc import Iterator
from typing import Any

from django.core import exceptions as django_exceptions
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from psycopg.errors import ForeignKeyViolation
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from analysis.core.errors import InputError
from webapp.common.storage import StorageAway


class Conflict(exceptions.APIException):
    """The request was well formed, but what it acts on has moved on."""

    status_code = 409
    default_code = "conflict"


class NotYet(exceptions.APIException):
    """What was asked for is still being made."""

    status_code = 503
    default_code = "not_ready"
    wait = 5  # for the Retry-After header


def error_body(code: str, message: str, retryable: bool = False) -> dict[str, Any]:
    message = message.encode(errors="replace").decode()  # it may quote a lone surrogate, which JSON can carry
    return {"code": code, "message": message, "file": None, "retryable": retryable}


def api_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        body = error.as_json() | {"message": error_body(error.code, error.message)["message"]}
        return Response(body, status=413 if error.code == "too_large" else 400)
    if isinstance(error, UnicodeEncodeError) and error.reason == "surrogates not allowed":
        return Response(error_body("bad_request", "Some text holds half of a character."), status=400)
    if isinstance(error, django_exceptions.ObjectDoesNotExist) or isinstance(
        error.__cause__, ForeignKeyViolation
    ):
        error = exceptions.NotFound()  # a row was deleted after the request had found it
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        message = "The server has no room for it. Tell its administrator."
        return Response(error_body("disk_full", message, retryable=True), status=507)
    if isinstance(error, OperationalError | InterfaceError | StorageAway):
        message = "The database or the storage is not answering. Try again shortly."
        return Response(error_body("unavailable", message, retryable=True), 503, headers={"Retry-After": "5"})
    if isinstance(error, django_exceptions.TooManyFilesSent | django_exceptions.TooManyFieldsSent):
        message = "There are too many files for one request. Zip them, or send them as uploads."
        return Response(error_body("too_large", message), status=413)
    if isinstance(error, django_exceptions.RequestDataTooBig | RecursionError):
        return Response(error_body("too_large", "The request is too long or too deeply nested."), status=413)
    if isinstance(error, django_exceptions.ValidationError):
        error = exceptions.ValidationError(error.messages)
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, exceptions.ValidationError):
        response.data = error_body("bad_request", " ".join(_sentences(error.detail)))
    elif response.status_code == 404:
        response.data = error_body("not_found", _MESSAGES[404])
    else:
        detail = response.data["detail"]
        response.data = error_body(detail.code, str(detail), response.status_code in (423, 429, 503))
    return response


def _sentences(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _sentences(inner, field if name in ("non_field_errors", "__all__") else str(name))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, field)
    else:
        yield f"{field}: {detail}" if field else str(detail)


_MESSAGES = {
    400: "The request could not be understood.",
    403: "Your role does not allow this.",
    404: "There is nothing here, or it belongs to a clinic that you are not in.",
    500: "Coverslip met a fault of its own. The server's log has the details.",
}
_CODES = {400: "bad_request", 403: "permission_denied", 404: "not_found", 500: "internal_error"}


def _failure(request: HttpRequest, status: int) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse(error_body(_CODES[status], _MESSAGES[status], status == 500), status=status)
    context = {"message": _MESSAGES[status], "status": status}
    if status in (400, 500):  # without the request, since the database may be what failed
        return HttpResponse(render_to_string("error.html", context), status=status)
    return render(request, "error.html", context, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, 404)


def server_error(request: HttpRequest) -> HttpResponse:
    return _failure(request, 500)
