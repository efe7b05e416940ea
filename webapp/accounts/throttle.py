"""Limits on guessing passwords and on asking for e-mail. Postgres holds them, for every server."""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from webapp.accounts.models import Attempt

WINDOW_MINUTES = 15
TRIES_PER_NAME = 10
TRIES_PER_ADDRESS = 100


class Try:
    """Counted before it is checked, so that many sent at once gain nothing."""

    def __init__(self, request: HttpRequest, purpose: str, name: str) -> None:
        self._name_key, address_key = (
            _key(purpose, name.upper().lower()),
            _key(purpose, "from", _address(request)),
        )
        limits = {self._name_key: TRIES_PER_NAME, address_key: TRIES_PER_ADDRESS}
        rows = Attempt.objects.bulk_create(Attempt(key=key) for key in limits)
        self._own = Attempt.objects.filter(id__in=[row.id for row in rows])
        self.is_allowed = all(_recent().filter(key=key).count() <= limit for key, limit in limits.items())
        if not self.is_allowed:
            self._own.delete()

    def succeeded(self) -> None:
        (self._own | Attempt.objects.filter(key=self._name_key)).delete()


def forget_old() -> None:
    Attempt.objects.exclude(id__in=_recent().values("id")).delete()


def _recent() -> QuerySet[Attempt]:
    return Attempt.objects.filter(created_at__gt=Now() - timedelta(minutes=WINDOW_MINUTES))


def _key(*parts: str) -> str:
    return salted_hmac("throttle", repr(parts), algorithm="sha256").hexdigest()


def _address(request: HttpRequest) -> str:
    """Behind a proxy, the last address of the header is the one that the proxy itself saw."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.SECURE_PROXY_SSL_HEADER else ""
    return forwarded.rpartition(",")[2].strip() or str(request.META.get("REMOTE_ADDR"))
