"""The links by which people set a password. Each works once, for three days, and until the next is made."""

import secrets
from typing import Any

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from webapp.accounts import mail
from webapp.accounts.models import User


class _NewestOnly(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)}{user.link_salt}"


TOKENS = _NewestOnly()


def new_link(user: User) -> str:
    user.link_salt = secrets.token_hex(16)
    user.save(update_fields=["link_salt"])
    arguments = [urlsafe_base64_encode(str(user.id).encode()), TOKENS.make_token(user)]
    return f"{settings.PUBLIC_URL}{reverse('set-password', args=arguments)}"


def send(user: User, link: str, why: str) -> None:
    text = (
        f"{why}\n\nYour username is {user.username}. This link lets you choose a password, once and for "
        f"three days:\n\n{link}\n"
    )
    mail.send(user.email, "Your Coverslip password", text)
