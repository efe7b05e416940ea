"""Telling a clinic of a decision."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest

from webapp.accounts.models import Clinic, User
from webapp.jobs.queue import enqueue
from webapp.reports.models import Notification, Report


def announce(report: Report, by: User) -> None:
    clinic = report.sample.clinic_id
    people = User.objects.filter(memberships__clinic=clinic, is_active=True).exclude(id=by.id)
    Notification.objects.bulk_create(
        Notification(user=u, report=report, decision=report.status) for u in people
    )
    if settings.SENDS_EMAIL:
        enqueue("email", user=by, clinic=clinic, report=str(report.id))


def navigation(request: HttpRequest) -> dict[str, Any]:
    """What the top of every page shows."""
    user = getattr(request, "user", None)
    if user is None or not user.is_authenticated:
        return {}
    return {
        "me": user,
        "is_manager": Clinic.objects.managed_by(user).exists(),
        "unread": Notification.objects.visible_to(user).filter(is_read=False).count(),
    }
