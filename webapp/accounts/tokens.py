"""API tokens. Only their hashes are stored; they are random enough to need no slow one."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from webapp.accounts import audit
from webapp.accounts.models import ApiToken, User

LAST_USE_PRECISION = timedelta(minutes=10)


def create_token(user: User, name: str, by: User | None) -> tuple[ApiToken, str]:
    secret = f"cvs_{secrets.token_hex(32)}"
    token = ApiToken.objects.create(user=user, name=name, digest=_digest(secret))
    audit.record(by, "created a token", name=name, username=user.username)
    return token, secret


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        token = (
            ApiToken.objects.select_related("user").filter(digest=_digest(key), user__is_active=True).first()
        )
        if token is None:
            raise AuthenticationFailed("The token is wrong, or it was revoked.")
        if token.last_used_at is None or timezone.now() - token.last_used_at > LAST_USE_PRECISION:
            ApiToken.objects.filter(id=token.id).update(last_used_at=timezone.now())
        return token.user, token


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
