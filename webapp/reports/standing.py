"""Where a sample stands: with its report, or else with its job."""

from django.db.models import Case, OuterRef, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce

from webapp.jobs.models import Job, State
from webapp.reports.models import Report, Status
from webapp.samples.models import Sample


def _last_job(field: str | Case) -> Subquery:
    jobs = Job.objects.filter(sample=OuterRef("id"), kind="analyze").order_by("-created_at")
    return Subquery(jobs.values_list(field)[:1])


def with_status(samples: QuerySet[Sample]) -> QuerySet[Sample]:
    """A sample's status is its current report's, or else what became of its last job."""
    current = Report.objects.filter(sample=OuterRef("id"), is_current=True)
    without_report = Case(When(state=State.SUCCEEDED, then=Value(Status.REJECTED.value)), default="state")
    return samples.annotate(status=Coalesce(Subquery(current.values("status")), _last_job(without_report)))


def failures(samples: QuerySet[Sample]) -> dict[str, str]:
    """Why the last analysis failed, by the id of each sample where it did."""
    failed = samples.alias(state=_last_job("state")).filter(state=State.FAILED)
    return {str(id): error["message"] for id, error in failed.values_list("id", _last_job("error"))}
