"""API tokens. Only their hashes are stored; they are random enough to need no slow one."""

import hashlib
import secrets
from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID

from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from webapp.accounts import audit
from webapp.accounts.models import ApiToken, User
from webapp.common.prepared import Prepared

LAST_USE_PRECISION = timedelta(minutes=10)


def create_token(user: User, name: str, by: User | None) -> tuple[ApiToken, str]:
    secret = f"cvs_{secrets.token_hex(32)}"
    token = ApiToken.objects.create(user=user, name=name, digest=_digest(secret))
    audit.record(by, "created a token", name=name, username=user.username)
    return token, secret


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


@cache
def _owner() -> Prepared:
    owners = User.objects.filter(tokens__digest="?", is_active=True)
    fields = (field.attname for field in User._meta.concrete_fields)
    return Prepared(owners.values(*fields, "tokens__id", "tokens__last_used_at"), "?")


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, UUID]:
        row = _owner().first(_digest(key))
        if row is None:
            raise AuthenticationFailed("The token is wrong, or it was revoked.")
        token, last_use = row.pop("tokens__id"), row.pop("tokens__last_used_at")
        if last_use is None or timezone.now() - last_use > LAST_USE_PRECISION:
            ApiToken.objects.filter(id=token).update(last_used_at=timezone.now())
        return User.from_db("default", list(row), list(row.values())), token


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
