"""Creating clinics and users, and giving and taking roles. `by` is None on the command line."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac

from analysis.core.errors import InputError
from webapp.accounts import audit
from webapp.accounts.models import AuditEntry, Clinic, Membership, Role, User

REMOVAL = "removed a person"


def create_clinic(name: str, by: User | None) -> Clinic:
    clinic = Clinic.objects.create(name=_free_name(name, None))
    audit.record(by, "created the clinic", clinic.id)
    return clinic


@transaction.atomic
def rename_clinic(clinic: Clinic, name: str, by: User) -> Clinic:
    """A signed report keeps the name that was signed."""
    before, clinic.name = clinic.name, _free_name(name, clinic)
    clinic.save(update_fields=["name"])
    audit.record(by, "renamed the clinic", clinic.id, old_name=before, new_name=clinic.name)
    return clinic


def _free_name(name: str, clinic: Clinic | None) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= 120:
        raise InputError("A clinic's name takes 1 to 120 characters.", code="bad_request")
    if Clinic.objects.filter(name__iexact=name).first() not in (None, clinic):
        raise InputError(f"There is a clinic named {name} already.", code="bad_request")
    return name


def clinic_named(name: str, by: User | None) -> Clinic:
    """The clinic of this name, created if need be."""
    return Clinic.objects.filter(name__iexact=" ".join(name.split())).first() or create_clinic(name, by)


def check_username(username: str, by: User | None, *, existing: bool) -> None:
    """Two people may well share a name, so one that is in use stands for its user only if that is meant."""
    user = _user_named(username)
    if user is None:
        if existing:
            raise InputError(f"There is no user named {username}.", code="bad_request")
    elif by and not by.is_administrator and not _is_known_to(user, by):
        raise InputError(
            f"The username {username} is taken.",
            "Choose another, or ask an administrator to add that person.",
            code="bad_request",
        )
    elif not existing:
        roles = user.memberships.visible_to(by) if by else user.memberships.all()
        facts = [user.full_name, user.email, *(f"{m.role} of {m.clinic}" for m in roles)]
        known = ", ".join(filter(None, facts))
        raise InputError(
            f"There is a user named {user.username} already{f' ({known})' if known else ''}.",
            "Is this the same person? If not, choose another username.",
            code="needs_input",
            choices={"existing": ["true"]},
        )


def _user_named(username: str) -> User | None:
    return User.objects.filter(username__iexact=User.normalize_username(username)).first()


def _is_known_to(user: User, manager: User) -> bool:
    """Whether the user is in one of the manager's clinics, or was removed from one."""
    removals = AuditEntry.objects.visible_to(manager).filter(action=REMOVAL, details__username=user.username)
    return user.memberships.visible_to(manager).exists() or removals.exists()


@transaction.atomic
def add_person(
    username: str, clinic: Clinic, role: str, by: User | None, full_name: str = "", email: str = ""
) -> tuple[Membership, bool]:
    """Give the user of a checked name a role in a clinic, and say whether the user is new."""
    if user := _user_named(username):
        return give_role(user, clinic, role, by), False
    user = User(username=username, full_name=full_name, email=email)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise InputError(" ".join(error.messages), code="bad_request") from None
    user.save()
    return give_role(user, clinic, role, by), True


@transaction.atomic
def give_role(user: User, clinic: Clinic, role: str, by: User | None) -> Membership:
    if by and role != Role.MANAGER:
        _check_another_manages(user, clinic, by)
    membership, _ = Membership.objects.update_or_create(user=user, clinic=clinic, defaults={"role": role})
    audit.record(by, "gave a role", clinic.id, username=user.username, role=role)
    return membership


@transaction.atomic
def remove_person(membership: Membership, by: User) -> None:
    _check_another_manages(membership.user, membership.clinic, by)
    audit.record(by, REMOVAL, membership.clinic_id, username=membership.user.username)
    membership.delete()


def _check_another_manages(user: User, clinic: Clinic, by: User) -> None:
    """Only someone who could appoint the next manager may take the role from the last."""
    if by != user and (by.is_administrator or by.manages_all_clinics):
        return
    Clinic.objects.select_for_update(no_key=True).get(id=clinic.id)  # two may be demoting each other
    managers = clinic.memberships.filter(role=Role.MANAGER, user__is_active=True)
    if list(managers.values_list("user", flat=True)) == [user.id]:
        raise InputError(
            f"{user} is the last manager of {clinic}.",
            "Make someone else a manager first.",
            code="last_manager",
        )


def setup_link() -> str | None:
    token = setup_token()
    return token and f"{settings.PUBLIC_URL}{reverse('setup', args=[token])}"


def setup_token() -> str | None:
    """The secret of the link that makes the first administrator, until there is one."""
    if User.objects.filter(is_administrator=True).exists():
        return None
    return salted_hmac("first administrator", "", algorithm="sha256").hexdigest()
