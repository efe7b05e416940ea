from collections import Counter, defaultdict
from uuid import UUID

from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from analysis.core.inputs import MAX_FILES
from analysis.core.registry import get_analysis
from webapp.accounts import audit
from webapp.accounts.models import Clinic
from webapp.accounts.pages import SignedInRequest
from webapp.common.pages import page_of
from webapp.intake.batches import MAX_SAMPLES
from webapp.intake.deleting import refusal
from webapp.intake.filters import STATUSES, SampleFilter
from webapp.intake.import_rows import rows_as_they_stand
from webapp.intake.submitting import DETAILS
from webapp.jobs.models import UNFINISHED, Job
from webapp.reports import reruns, versions
from webapp.reports.models import Report
from webapp.reports.pages import headline_numbers
from webapp.reports.standing import with_status
from webapp.samples.models import Preset, Sample
from webapp.studies.models import Study
from webapp.studies.serializers import SampleIdsSerializer

FILES_SHOWN = 100
STUDIES_OFFERED = 50
ROW_STATES = ("failed", "updated", "imported", "skipped")  # in the order in which they are listed


def sample_list(request: SignedInRequest) -> HttpResponse:
    samples = Sample.objects.visible_to(request.user).order_by("-created_at")
    # The ids come first, since Postgres would work out the status of every row of the pages before.
    page = page_of(request, SampleFilter(request.GET, samples).qs.values_list("id", flat=True))
    current = (
        Report.objects.filter(is_current=True).defer("assessment_json").prefetch_related(headline_numbers())
    )
    shown = with_status(samples.filter(id__in=list(page))).select_related("clinic")
    page.object_list = list(shown.prefetch_related(Prefetch("reports", current, to_attr="current")))
    context = {
        "page": page,
        "clinics": Clinic.objects.visible_to(request.user),
        "statuses": STATUSES,
        "is_filtered": any(request.GET.values()),
    }
    return render(request, "intake/samples.html", context)


def new_sample(request: SignedInRequest) -> HttpResponse:
    last = Sample.objects.filter(user=request.user).order_by("-created_at").first()
    context = {
        "clinics": Clinic.objects.visible_to(request.user),
        "presets": list(
            Preset.objects.visible_to(request.user).values("id", "clinic", "analysis", "name", "parameters")
        ),
        "usual_analysis": last and last.analysis,
        "most_samples": MAX_SAMPLES,
        "studies": Study.objects.visible_to(request.user).order_by("-created_at")[:STUDIES_OFFERED],
    }
    return render(request, "intake/new_sample.html", context)


def sample_page(request: SignedInRequest, id: UUID) -> HttpResponse:
    samples = Sample.objects.visible_to(request.user)
    sample = get_object_or_404(with_status(samples).select_related("clinic", "user"), id=id)
    audit.record(request.user, "viewed a sample", sample.clinic_id, sample=sample.id)
    reports = sample.reports.defer("assessment_json").prefetch_related(headline_numbers())
    context = {
        "sample": sample,
        "job": sample.jobs.filter(kind="analyze").latest("created_at"),
        "parameters": reruns.starting_job(sample).arguments["parameters"],
        "working_version": versions.working_version(sample),
        "reports": reports.order_by("-version"),
        "files": sample.files.order_by("name")[:FILES_SHOWN],
        "may_not_delete": refusal(sample, request.user),
        "file_count": sample.files.count(),
        "duplicates": samples.duplicates(sample.clinic_id, sample.digest).exclude(id=sample.id)[:5],
        "studies": Study.objects.filter(members__sample=sample).order_by("name"),
        "namesakes": samples.with_same_accession(sample)[:5],
    }
    return render(request, "intake/sample.html", context)


def new_study(request: SignedInRequest) -> HttpResponse:
    """Of the samples that were ticked in the list, or else of all that its filters match."""
    samples = SampleFilter(request.GET, Sample.objects.visible_to(request.user)).qs
    ticked = SampleIdsSerializer(data={"samples": request.GET.getlist("sample")})
    if "ticked" in request.GET:
        samples = samples.filter(id__in=ticked.validated_data["samples"] if ticked.is_valid() else [])
    by_kind = defaultdict(list)
    for id, *kind in samples.order_by("created_at").values_list("id", "clinic__name", "analysis")[:MAX_FILES]:
        by_kind[tuple(kind)].append(id)
    studies = Study.objects.visible_to(request.user).order_by("-created_at").values_list("name", flat=True)
    sets = [
        {
            "clinic": clinic,
            "analysis": analysis,
            "ids": ids,
            "names": studies.filter(clinic__name=clinic, analysis=analysis)[:STUDIES_OFFERED],
        }
        for (clinic, analysis), ids in by_kind.items()
    ]
    return render(request, "intake/new_study.html", {"sets": sets})


def presets(request: SignedInRequest) -> HttpResponse:
    rows = Preset.objects.visible_to(request.user).select_related("clinic")
    return render(request, "intake/presets.html", {"presets": rows})


def imports(request: SignedInRequest) -> HttpResponse:
    """With `?study=`, the form continues that study."""
    jobs = Job.objects.managed_by(request.user).filter(kind="import").select_related("clinic").defer("output")
    studies = Study.objects.managed_by(request.user)
    context = {
        "clinics": Clinic.objects.managed_by(request.user),
        "jobs": jobs.order_by("-created_at")[:20],
        "study": next((it for it in studies if str(it.id) == request.GET.get("study")), None),
    }
    return render(request, "intake/imports.html", context)


def import_page(request: SignedInRequest, id: UUID) -> HttpResponse:
    job = get_object_or_404(Job.objects.visible_to(request.user), id=id, kind="import")
    rows = sorted(rows_as_they_stand(job), key=lambda row: ROW_STATES.index(row["state"]))
    page = page_of(request, rows)
    samples = with_status(Sample.objects.filter(id__in=[row["sample"] for row in page if row["sample"]]))
    ids = [row["sample"] for row in rows if row["sample"]]
    context = {
        "job": job,
        "study": Study.objects.filter(id=job.arguments["study"]).first(),
        "titles": {name: name.capitalize() for name in (*DETAILS, "files", "received")}
        | {info.name: info.title for info in get_analysis(job.arguments["analysis"]).parameters.describe()},
        "counts": Counter(row["state"] for row in rows),
        "unfinished": Job.objects.filter(sample__in=ids, kind="analyze", state__in=UNFINISHED).count(),
        "page": page,
        "samples": {str(sample.id): sample for sample in samples},
    }
    return render(request, "intake/import.html", context)
