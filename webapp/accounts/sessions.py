"""A session ends when it has been left alone, and at the latest some hours after signing in."""

import time

from django.conf import settings
from django.contrib.auth import SESSION_KEY, logout
from django.http import HttpRequest, HttpResponse

from webapp.common.middleware import Handler

SECONDS_BETWEEN_NOTES = 60


def expiring(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.SESSION_COOKIE_NAME in request.COOKIES and SESSION_KEY in request.session:
            _check(request)
        response = get_response(request)
        if request.session.modified and SESSION_KEY in request.session:
            request.session.setdefault("times", [time.time()] * 2)
        return response

    return middleware


def _check(request: HttpRequest) -> None:
    now = time.time()
    began, used = request.session.get("times", (now, now))
    if now - began > settings.SESSION_COOKIE_AGE or now - used > settings.SESSION_IDLE_SECONDS:
        logout(request)
    elif now - used > SECONDS_BETWEEN_NOTES and _is_by_hand(request):
        request.session["times"] = [began, now]


def _is_by_hand(request: HttpRequest) -> bool:
    """A page that refreshes a progress bar says nothing of whether anyone is there."""
    return "HX-Request" not in request.headers or "X-User-Action" in request.headers
