"""Findings that only the result's files hold, such as most nuclei of a whole slide.

One gets a row, with its thumbnail and features, when someone corrects it or searches from it.
"""

import base64
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.db.models import OuterRef, Subquery

from analysis.core.errors import InputError
from analysis.core.findings import FINDINGS_FILE, ListedFinding
from webapp.accounts.models import User
from webapp.catalog.current import model_folder
from webapp.common.files import fetch
from webapp.jobs.models import Job
from webapp.jobs.queue import enqueue
from webapp.jobs.run import Run
from webapp.reports import versions
from webapp.reports.models import Correction, Finding, Result
from webapp.reports.tables import machine_findings
from webapp.samples.uploads import lay_out

MAX_KEYS = 200


def looked_up(result: Result, key: str) -> Finding | None:
    """The finding's row, or else an unsaved one from the result's table."""
    from analysis.run.folder import finding_rows

    if listed := result.findings.filter(key=key).first():
        return listed
    rows = finding_rows(machine_findings(result, [key]), result.document.columns)
    return Finding(id=None, result=result, **rows[0]) if rows else None


def start_listing(result: Result, keys: Sequence[str], user: User | None) -> Job:
    sample = result.sample
    if not sample.declared.can_revisit:
        raise InputError(
            f"Only the listed {sample.declared.findings} can be searched from.", code="not_searchable"
        )
    return enqueue(
        "list", user=user, clinic=sample.clinic_id, sample=sample, result=str(result.id), keys=keys[:MAX_KEYS]
    )


def list_findings(run: Run) -> None:
    result, keys = Result.objects.get(id=run.job.arguments["result"]), run.job.arguments["keys"]
    fetch(f"{result.prefix}/{FINDINGS_FILE}", run.scratch / "findings.parquet")
    arguments = {
        "root": lay_out(result.sample.files.all(), run.scratch / "files"),
        "findings": run.scratch / "findings.parquet",
        "keys": keys,
        "result": result.document.model_dump(mode="json"),
        "model": model_folder(result.model, run.scratch),
        "threads": settings.JOB_THREADS,
    }
    described = run.in_child("revisit", arguments)
    with run.finishing() as output:
        sample = versions.lock_sample(result.sample_id)
        known = set(result.findings.filter(key__in=keys).values_list("key", flat=True))
        Finding.objects.bulk_create(
            finding_row(result, position, ListedFinding(**row), features=base64.b64decode(row["features"]))
            for position, row in enumerate(
                (r for r in described if r["key"] not in known), result.findings.count()
            )
        )
        own = result.findings.filter(key=OuterRef("key")).values("id")
        Correction.objects.filter(report__result=result, key__in=keys, finding=None).update(
            finding=Subquery(own)
        )
        versions.update_current(sample)
        output["findings"] = {
            key: str(id) for key, id in result.findings.filter(key__in=keys).values_list("key", "id")
        }


def finding_row(result: Result, position: int, listed: ListedFinding, **more: Any) -> Finding:
    fields = dict(listed) | {"thumbnail": base64.b64decode(listed.thumbnail)}
    return Finding(result=result, position=position, **fields, **more)
