import uuid
from typing import Any, ClassVar, Self, TypeVar

from django.contrib.auth import models as auth
from django.core.exceptions import PermissionDenied
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower

from webapp.common.models import Record

Row = TypeVar("Row", bound=models.Model)


class UserManager(auth.UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)


class User(auth.AbstractUser):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    full_name = models.CharField(max_length=150, blank=True)
    is_administrator = models.BooleanField(default=False)
    manages_all_clinics = models.BooleanField(default=False)
    link_salt = models.CharField(max_length=32, default="", editable=False)  # of the newest password link

    objects: ClassVar[UserManager] = UserManager()

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="one_user_per_name")]

    def __str__(self) -> str:
        return self.full_name or self.username

    def manages(self, clinic_id: uuid.UUID) -> bool:
        return Clinic.objects.managed_by(self).filter(id=clinic_id).exists()

    def must_manage(self, clinic_id: uuid.UUID) -> None:
        if not self.manages(clinic_id):
            raise PermissionDenied("Only a manager of the clinic may do this.")

    def must_administer(self) -> None:
        if not self.is_administrator:
            raise PermissionDenied("Only an administrator may do this.")


class Role(models.TextChoices):
    MEMBER = "member"
    MANAGER = "manager"


class ClinicQuerySet(models.QuerySet["Clinic"]):
    def visible_to(self, user: Any) -> Self:
        """The clinics whose data the user may read."""
        return self._with_role(user, Role.values)

    def managed_by(self, user: Any) -> Self:
        return self._with_role(user, [Role.MANAGER])

    def staffed_by(self, user: Any) -> Self:
        """The clinics whose people the user may change. An administrator needs no access to their data."""
        return self.all() if user.is_administrator else self.managed_by(user)

    def _with_role(self, user: User, roles: list[str]) -> Self:
        if user.manages_all_clinics:
            return self.all()
        return self.filter(id__in=Membership.objects.filter(user=user, role__in=roles).values("clinic"))


class Clinic(Record):
    name = models.CharField(max_length=120)

    objects = ClinicQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(Lower("name"), name="one_clinic_per_name")]

    def __str__(self) -> str:
        return self.name


class ClinicData(models.QuerySet[Row]):
    """Rows that belong to a clinic. Every query of them for a user starts from `visible_to`."""

    clinic_path = "clinic"

    def visible_to(self, user: Any) -> Self:
        return self.filter(**{f"{self.clinic_path}__in": Clinic.objects.visible_to(user)})

    def managed_by(self, user: Any) -> Self:
        return self.filter(**{f"{self.clinic_path}__in": Clinic.objects.managed_by(user)})


class UserData(models.QuerySet[Row]):
    """Rows that belong to one user."""

    def visible_to(self, user: Any) -> Self:
        return self.filter(user=user)


class MembershipQuerySet(models.QuerySet["Membership"]):
    def visible_to(self, user: Any) -> Self:
        return self.filter(clinic__in=Clinic.objects.staffed_by(user))


class Membership(Record):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    clinic = models.ForeignKey(Clinic, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    objects = MembershipQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "clinic"], name="one_role_per_clinic")]


class TokenQuerySet(UserData["ApiToken"]):
    pass


class ApiToken(Record):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=80)
    digest = models.CharField(max_length=64, unique=True)
    last_used_at = models.DateTimeField(null=True)

    objects = TokenQuerySet.as_manager()


class AuditQuerySet(models.QuerySet["AuditEntry"]):
    def visible_to(self, user: Any) -> Self:
        of_clinics = Q(clinic__in=Clinic.objects.managed_by(user))
        return self.filter(of_clinics | Q(clinic=None) if user.is_administrator else of_clinics)


class AuditEntry(Record):
    """A trigger refuses to change or delete these. They hold plain ids, so as to outlive their subjects."""

    clinic = models.ForeignKey(Clinic, models.PROTECT, null=True, db_index=False)
    actor = models.CharField(max_length=150)
    action = models.CharField(max_length=40)
    sample = models.UUIDField(null=True, db_index=True)
    report = models.UUIDField(null=True)
    details = models.JSONField(default=dict)

    objects = AuditQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["clinic", "-created_at"])]


class Attempt(models.Model):
    """A recent try at something that is throttled."""

    key = models.CharField(
        max_length=64, db_index=True
    )  # a keyed hash, since people mistype passwords as names
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.key
