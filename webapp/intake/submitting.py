"""A sample comes in, and its job goes on the queue."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from django.db import transaction

from analysis.core.dicom_names import neutral_names
from analysis.core.errors import InputError
from analysis.core.registry import get_analysis
from webapp.accounts import audit
from webapp.accounts.models import Clinic, User
from webapp.common.errors import Conflict
from webapp.jobs.models import Job
from webapp.jobs.queue import enqueue
from webapp.samples.models import Preset, Sample, Upload
from webapp.samples.uploads import check_names, joint_digest, save_all

DETAILS = ("name", "accession", "subject", "group", "outcome", "requester")


@dataclass(frozen=True)
class Submission:
    clinic: Clinic
    analysis: str
    files: Sequence[Upload]
    parameters: Mapping[str, Any]
    details: Mapping[str, str] = field(default_factory=dict)
    preset: Preset | None = None
    is_imported: bool = False

    def digest(self) -> str:
        files = sorted((file.name, file.digest) for file in self.files)
        content = [
            self.clinic.id,
            self.analysis,
            files,
            self.parameters,
            self.details,
            self.preset and self.preset.id,
        ]
        return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()


def submit_sample(
    submission: Submission,
    user: User | None,
    idempotency_key: str = "",
    keep_files: Callable[[], object] = list,
) -> Job:
    """Create the sample and its first job. `keep_files` stores files that are not stored yet."""
    check_names(submission.files)
    names = neutral_names({file.name: file.is_dicom for file in submission.files})
    renamed = [file for file in submission.files if names[file.name] != file.name]
    for file in renamed:
        file.name = names[file.name]
    renamed = [file for file in renamed if file.key]  # the others have no row yet
    arguments = _job_arguments(submission.analysis, submission.parameters, submission.preset)
    if earlier := _earlier_job(submission, user, idempotency_key):
        return earlier
    keep_files()
    with transaction.atomic():
        if user and idempotency_key:
            User.objects.select_for_update(no_key=True).get(id=user.id)  # two repeats may arrive at once
            if earlier := _earlier_job(submission, user, idempotency_key):
                return earlier
        sample = Sample.objects.create(
            **{**submission.details, "name": submission.details.get("name") or _name_of(submission.files)},
            clinic=submission.clinic,
            user=user,
            analysis=submission.analysis,
            is_imported=submission.is_imported,
            digest=joint_digest(submission.files),
            idempotency_key=idempotency_key,
            request_digest=submission.digest(),
        )
        free = Upload.objects.filter(id__in=[file.id for file in submission.files], sample=None)
        if free.update(sample=sample) != len(submission.files):
            raise Conflict(
                "One of these uploads is part of a sample already. Rerun that, or upload it again."
            )
        save_all(renamed, "name")
        action = "imported a sample" if sample.is_imported else "submitted a sample"
        audit.record(user, action, sample.clinic_id, sample=sample.id)
        return enqueue("analyze", user=user, clinic=sample.clinic_id, sample=sample, **arguments)


@transaction.atomic
def rerun(sample: Sample, user: User, changes: Mapping[str, Any]) -> Job:
    """Analyse again with the last job's parameters, but for `changes`; null takes a value away."""
    last = sample.jobs.filter(kind="analyze").latest("created_at").arguments
    values = sample.declared.parameters.parse({**last["parameters"], **changes}).given()
    from_preset = [name for name in last["from_preset"] if values.get(name) == last["parameters"][name]]
    audit.record(user, "reran a sample", sample.clinic_id, sample=sample.id, parameters=values)
    return enqueue(
        "analyze",
        user=user,
        clinic=sample.clinic_id,
        sample=sample,
        parameters=values,
        from_preset=from_preset,
    )


def _job_arguments(analysis: str, given: Mapping[str, Any], preset: Preset | None) -> dict[str, Any]:
    if preset and preset.analysis != analysis:
        raise InputError(f"The preset {preset.name} is for {preset.analysis}.", code="bad_request")
    preset_values = preset.parameters if preset else {}
    values = get_analysis(analysis).parameters.parse({**preset_values, **given}).given()
    return {"parameters": values, "from_preset": [n for n, v in preset_values.items() if values.get(n) == v]}


def _earlier_job(submission: Submission, user: User | None, key: str) -> Job | None:
    sample = Sample.objects.filter(user=user, idempotency_key=key).first() if key else None
    if sample is None:
        return None
    if sample.request_digest != submission.digest():
        raise Conflict(
            "This Idempotency-Key was used for a request with other content.", "idempotency_conflict"
        )
    return sample.jobs.earliest("created_at")


def _name_of(files: Sequence[Upload]) -> str:
    tops = sorted({PurePosixPath(file.name).parts[0] for file in files})
    return tops[0][:180] + (f" and {len(tops) - 1} more" if len(tops) > 1 else "")
