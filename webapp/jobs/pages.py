from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from webapp.jobs.models import Job


def progress(request: HttpRequest, id: UUID) -> HttpResponse:
    """The live part of a page that waits for a job. At the end, the report opens or the page reloads."""
    job = get_object_or_404(Job.objects.visible_to(request.user), id=id)
    if "report" in job.output:
        return HttpResponse(headers={"HX-Redirect": reverse("report", args=[job.output["report"]])})
    if job.is_finished:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "jobs/progress.html", {"job": job})
