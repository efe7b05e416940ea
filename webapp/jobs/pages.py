from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from webapp.jobs.models import Job


def progress(request: HttpRequest, id: UUID) -> HttpResponse:
    """The live part of a page that waits for a job. At the end, the report opens or the page reloads."""
    job = Job.objects.visible_to(request.user).filter(id=id).first()
    if job is None:  # it went with its sample, which the whole page will say
        return HttpResponse(status=404, headers={"HX-Refresh": "true"})
    if "report" in job.output:
        return HttpResponse(headers={"HX-Redirect": reverse("report", args=[job.output["report"]])})
    if job.is_finished:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "jobs/progress.html", {"job": job})
