"""Many files as one sample each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

from django.db import transaction

from analysis.core.contract import Analysis
from analysis.core.dicom_names import may_be_dicom
from analysis.core.errors import InputError
from webapp.accounts.models import Clinic, User
from webapp.intake.submitting import DETAILS, Submission, submit_sample
from webapp.jobs.models import Job
from webapp.samples import uploads
from webapp.samples.models import Preset, Sample, Upload
from webapp.studies.membership import study_named
from webapp.studies.models import Member, Study

MAX_SAMPLES = 1000  # all are made in one request; a manifest takes more


@dataclass(frozen=True)
class Proposal:
    name: str
    group: str
    uploads: list[UUID]
    duplicate_of: str | None  # the name of an earlier sample with the same files, here or on the site


def propose(
    files: Sequence[Upload], analysis: Analysis, user: User, folders_are_groups: bool
) -> list[Proposal]:
    """Each file or subfolder is a sample, as for `coverslip batch`; or, with groups, each within a folder."""
    paths = [PurePosixPath(file.name).parts for file in files]
    shared = 0  # the folders that hold everything
    while all(len(parts) > shared + 1 and parts[shared] == paths[0][shared] for parts in paths):
        shared += 1
    by_group: dict[str, dict[str, Upload]] = defaultdict(dict)
    for file, parts in zip(files, paths, strict=True):
        is_grouped = folders_are_groups and len(parts) > shared + 1
        by_group[parts[shared] if is_grouped else ""]["/".join(parts[shared + is_grouped :])] = file
    found = [
        (name, group, [own[path] for path in members])
        for group, own in sorted(by_group.items())
        for name, members in analysis.samples_among(own, {}).items()
    ]
    digests = [uploads.joint_digest(members) for _, _, members in found]
    earlier = Sample.objects.visible_to(user).filter(digest__in=digests).only("name", "accession", "digest")
    names = {sample.digest: str(sample) for sample in earlier.order_by("-created_at")}
    proposals = []
    for number, ((name, group, members), digest) in enumerate(zip(found, digests, strict=True), 1):
        if may_be_dicom({file.name: file.is_dicom for file in members}):  # its folders name the patient
            name, group = f"Sample {number}", ""
        proposals.append(Proposal(name[:200], group[:64], [file.id for file in members], names.get(digest)))
        names.setdefault(digest, name)
    return proposals


@transaction.atomic
def submit_batch(
    rows: Sequence[Mapping[str, Any]],
    clinic: Clinic,
    analysis: str,
    parameters: Mapping[str, Any],
    preset: Preset | None,
    study_name: str,
    user: User,
) -> tuple[Study, list[Job]]:
    """All the samples are made, or none. Each row has `uploads`, and any of the details."""
    ids = [id for row in rows for id in row["uploads"]]
    if len(set(ids)) < len(ids):
        raise InputError("An upload is in two samples.", "Give each its own.", code="bad_request")
    files = {file.id: file for file in uploads.finished_uploads(user, ids)}
    study, jobs = study_named(study_name, clinic, analysis, user), []
    for row in rows:
        details = {name: row.get(name, "") for name in DETAILS}
        own = [files[id] for id in row["uploads"]]
        submission = Submission(
            clinic, analysis, own, parameters, details, preset, member=Member(study=study)
        )
        jobs.append(submit_sample(submission, user))
    return study, jobs
