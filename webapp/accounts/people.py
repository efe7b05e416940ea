"""Creating clinics and users, and the links by which people set a password."""

import logging

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.http import urlsafe_base64_encode

from analysis.core.errors import InputError
from webapp.accounts import audit
from webapp.accounts.models import Clinic, Membership, User

logger = logging.getLogger(__name__)


def create_clinic(name: str, by: User | None) -> Clinic:
    name = " ".join(name.split())
    if not 0 < len(name) <= 120:
        raise InputError("A clinic's name takes 1 to 120 characters.", code="bad_request")
    if Clinic.objects.filter(name__iexact=name).exists():
        raise InputError(f"There is a clinic named {name} already.", code="bad_request")
    clinic = Clinic.objects.create(name=name)
    audit.record(by, "created the clinic", clinic.id)
    return clinic


def clinic_named(name: str, by: User | None) -> Clinic:
    """The clinic of this name, created if need be."""
    return Clinic.objects.filter(name__iexact=" ".join(name.split())).first() or create_clinic(name, by)


@transaction.atomic
def add_person(
    username: str, clinic: Clinic, role: str, by: User | None, full_name: str = "", email: str = ""
) -> tuple[Membership, bool]:
    """Give a user a role in a clinic, and say whether the user is new. `by` is None on the command line."""
    user = User.objects.filter(username__iexact=username).first()
    is_new = user is None
    if user is None:
        user = User(username=username, full_name=full_name, email=email)
        user.set_unusable_password()
        try:
            user.full_clean()
        except ValidationError as error:
            raise InputError(" ".join(error.messages), code="bad_request") from None
        user.save()
    elif by and not by.is_administrator and not user.memberships.visible_to(by).exists():
        raise InputError(
            f"The username {username} is taken.",
            "Choose another, or ask an administrator to add that person.",
            code="bad_request",
        )
    membership, _ = Membership.objects.update_or_create(user=user, clinic=clinic, defaults={"role": role})
    audit.record(by, "gave a role", clinic.id, username=user.username, role=role)
    return membership, is_new


def password_link(user: User) -> str:
    """Works once, for three days."""
    arguments = [urlsafe_base64_encode(str(user.id).encode()), default_token_generator.make_token(user)]
    return f"{settings.PUBLIC_URL}{reverse('set-password', args=arguments)}"


def send_link(user: User, why: str) -> bool:
    """E-mail a password link, if that can be done, and say whether it was."""
    if not (settings.SENDS_EMAIL and user.email):
        return False
    text = (
        f"{why}\n\nYour username is {user.username}. This link lets you choose a password, once and for "
        f"three days:\n\n{password_link(user)}\n"
    )
    try:
        send_mail("Your Coverslip password", text, None, [user.email])
    except OSError:
        logger.exception("The mail server refused a password link")
        return False
    return True


def setup_link() -> str | None:
    token = setup_token()
    return token and f"{settings.PUBLIC_URL}{reverse('setup', args=[token])}"


def setup_token() -> str | None:
    """The secret of the link that makes the first administrator, until there is one."""
    if User.objects.filter(is_administrator=True).exists():
        return None
    return salted_hmac("first administrator", "", algorithm="sha256").hexdigest()
