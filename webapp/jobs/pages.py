from uuid import UUID

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from kombu.exceptions import OperationalError

from webapp.jobs.broker import app
from webapp.jobs.models import Job, Worker


def progress(request: HttpRequest, id: UUID) -> HttpResponse:
    """The live part of a page that waits for a job. At the end, the report opens or the page reloads."""
    job = get_object_or_404(Job.objects.visible_to(request.user), id=id)
    if "report" in job.output:
        return HttpResponse(headers={"HX-Redirect": reverse("report", args=[job.output["report"]])})
    if job.is_finished:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "jobs/progress.html", {"job": job})


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    checks = {"database": False, "broker": False, "worker": False}
    try:
        checks["worker"] = Worker.objects.alive().filter(queues__contains="analysis").exists()
        checks["database"] = True
        with app.connection_for_write(connect_timeout=2) as connection:
            connection.ensure_connection(max_retries=0)
        checks["broker"] = True
    except (DatabaseError, OperationalError):
        pass
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)
