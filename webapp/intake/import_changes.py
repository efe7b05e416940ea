"""What a manifest's row changes in a sample that it made before."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.utils import timezone

from analysis.core.errors import InputError
from webapp.intake.import_rows import Changes
from webapp.samples.models import Sample, is_derived_code
from webapp.studies.models import Member


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Changes:
    return {name: [old.get(name), value] for name, value in new.items() if old.get(name) != value}


def check_is_same_sample(sample: Sample, details: Changes, loses_files: bool) -> None:
    """A row that changes the subject, and the accession or the files as well, is of someone else."""
    others = {name for name, (old, new) in details.items() if old and old.lower() != new.lower()}
    is_foreign = not sample.is_imported or ("subject" in others and not is_derived_code(sample.subject))
    if loses_files and is_foreign:
        raise InputError(
            f"The clinic has a sample {sample} already, with other files.",
            "Give the row an accession of its own, or delete that sample.",
        )
    if "accession" in others and is_foreign:
        raise InputError(
            f"The clinic has these files already, as {sample}.",
            "Check the row's files, or change that sample on its page.",
        )


def join_study(sample: Sample, new: Member) -> Changes:
    """Put the sample in the study, and give what changed in its columns there."""
    member, is_new = Member.objects.get_or_create(study=new.study, sample=sample)
    changes = differences(member.columns, {name: text for name, text in new.columns.items() if text})
    member.columns = new.columns | member.columns | {name: text for name, (_, text) in changes.items()}
    member.origin = new.origin or member.origin
    member.save()
    return {} if is_new else changes


def as_date(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
