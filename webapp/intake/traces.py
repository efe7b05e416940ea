"""Where a sample's names lie outside its own rows: in the jobs that brought it, and in spare files."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from django.db.models import Q

from webapp.common.errors import error_body
from webapp.jobs.models import Job, State
from webapp.samples import uploads
from webapp.samples.models import Sample, Upload

REMOVED = "The details were removed when a sample was deleted."


def forget_inspections(files: Sequence[Upload]) -> None:
    ids = [str(file.id) for file in files]
    Job.objects.filter(kind__in=("inspect", "preview"), arguments__uploads__has_any_keys=ids).delete()


def forget_imports(sample: Sample, files: Sequence[Upload]) -> None:
    """Empty the rows of imports that are about the sample, and drop the copies that imports still hold."""
    studies = list(sample.memberships.values_list("study", flat=True))
    names = {sample.name, *(PurePosixPath(file.name).name for file in files)}
    of_it = Q(arguments__study__in=list(map(str, studies))) | Q(
        output__rows__contains=[{"sample": str(sample.id)}]
    )
    imports = Job.objects.filter(kind="import", clinic=sample.clinic_id)
    own = set(imports.filter(of_it).values_list("id", flat=True))
    for job in imports.filter(arguments__analysis=sample.analysis).select_for_update(no_key=True):
        rows = [row for row in job.output.get("rows", []) if _is_about(row, sample, names)]
        if not (rows or job.id in own or (job.error and job.error["file"] in names)):
            continue
        for row in rows:
            row.update(reason=REMOVED, changes={})
        job.arguments["manifest"] = f"manifest{PurePosixPath(job.arguments['manifest']).suffix[:5]}"
        if job.error:
            job.error = error_body(job.error["code"], REMOVED)
        if job.state in (State.FAILED, State.CANCELLED):  # a retry would bring the sample back
            uploads.discard_all(Upload.objects.filter(id__in=job.arguments["uploads"]))
        job.save(update_fields=["output", "error", *(["arguments"] if job.is_finished else [])])

    spare = Upload.objects.filter(sample=None, archived__study__in=studies)
    if spare.filter(digest__in=[file.digest for file in files], size__gt=0).exists():
        uploads.discard_all(spare)  # all, since a folder that lacked one file would be analysed without it


def forget_deleted(rows: Sequence[dict[str, Any]]) -> None:
    """Empty the rows whose samples were deleted while their import ran."""
    named = {row["sample"] for row in rows} - {None}
    gone = named - set(map(str, Sample.objects.filter(id__in=named).values_list("id", flat=True)))
    for row in rows:
        if row["sample"] in gone:
            row.update(reason=REMOVED, changes={})


def _is_about(row: dict[str, Any], sample: Sample, names: set[str]) -> bool:
    if row["sample"]:
        return bool(row["sample"] == str(sample.id))
    is_same = sample.accession and row["accession"].lower() == sample.accession.lower()
    return bool(is_same or PurePosixPath(row["reason"].partition(": ")[0]).name in names)
