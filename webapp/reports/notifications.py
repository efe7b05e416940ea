"""Telling a clinic of a decision."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from coverslip.supervisor import failure
from webapp.accounts import audit, mail
from webapp.accounts.models import Clinic, User
from webapp.jobs.models import Job
from webapp.jobs.queue import enqueue
from webapp.jobs.run import Run
from webapp.reports.models import Notification, Report


def announce(report: Report, by: User) -> None:
    clinic = report.sample.clinic_id
    people = User.objects.filter(memberships__clinic=clinic, is_active=True).exclude(id=by.id)
    Notification.objects.bulk_create(
        Notification(user=u, report=report, decision=report.status) for u in people
    )
    if settings.SENDS_EMAIL:
        enqueue("email", user=by, clinic=clinic, report=str(report.id))


def email_decision(run: Run) -> None:
    """A message holds a link and nothing of the sample, since e-mail is not private.

    The job notes who has been told, so that another try writes only to the rest.
    """
    given = run.job.arguments
    link = settings.PUBLIC_URL + reverse("report", args=[given["report"]])
    told, problem = given.setdefault("told", []), ""
    untold = Notification.objects.filter(report=given["report"]).exclude(user__email="")
    for notification in untold.exclude(user__in=told).select_related("user").order_by("user__username"):
        subject = f"A report was {notification.decision}"
        try:
            mail.send(notification.user.email, subject, f"{subject}:\n\n{link}\n")
        except mail.NotSent as error:
            problem = str(error)
            if not isinstance(error, mail.Refused):
                break  # each of the others would wait as long
        else:
            told.append(str(notification.user_id))
            Job.objects.filter(id=run.job.id).update(arguments=given)
    if problem:
        names = ", ".join(untold.exclude(user__in=told).values_list("user__username", flat=True))
        audit.record(run.job.user, "could not e-mail a decision", run.job.clinic_id, to=names, cause=problem)
        raise failure("email_failed", f"{problem} Not told: {names}.", retryable=True)
    with run.finishing():
        pass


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
