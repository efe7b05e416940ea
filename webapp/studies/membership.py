"""Making studies, and putting samples in them."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404

from analysis.core.errors import InputError
from webapp.accounts import audit
from webapp.accounts.models import Clinic, User
from webapp.samples.models import Sample
from webapp.studies.models import MAX_NAME_LENGTH, Member, Study


def study_named(name: str, clinic: Clinic, analysis: str, user: User | None) -> Study:
    """The clinic's study of this name, in any letter case, created if need be."""
    name = " ".join(name.split())[:MAX_NAME_LENGTH]
    study, is_new = Study.objects.get_or_create(
        clinic=clinic, analysis=analysis, name__iexact=name, defaults={"name": name, "user": user}
    )
    if is_new:
        _record(user, "created a study", study)
    return study


def free_name(name: str, studies: QuerySet[Study]) -> str:
    """The name, numbered if one of the studies has it."""
    name = " ".join(name.split())[: MAX_NAME_LENGTH - 8]
    taken = {other.lower() for other in studies.filter(name__istartswith=name).values_list("name", flat=True)}
    numbered = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(option for option in numbered if option.lower() not in taken)


def visible_samples(user: User, ids: Sequence[UUID]) -> list[Sample]:
    """In the order of `ids`."""
    found = Sample.objects.visible_to(user).only("clinic", "analysis", "name", "accession").in_bulk(ids)
    if len(found) < len(set(ids)):
        raise Http404
    return [found[id] for id in dict.fromkeys(ids)]


@transaction.atomic
def add(
    study: Study, samples: Sequence[Sample], user: User, columns: Mapping[UUID, dict[str, str]] | None = None
) -> None:
    """`columns` has cells to set, by the id of one of the samples."""
    for sample in samples:
        if (sample.clinic_id, sample.analysis) != (study.clinic_id, study.analysis):
            raise InputError(
                f"{sample} is of another clinic or analysis than the study.",
                "Make a study for each.",
                code="bad_request",
            )
    joining = (Member(study=study, sample=sample) for sample in samples)
    Member.objects.bulk_create(joining, batch_size=1000, ignore_conflicts=True)
    if columns:
        members = list(study.members.filter(sample__in=columns).select_for_update())
        for member in members:
            member.columns |= columns[member.sample_id]
        Member.objects.bulk_update(members, ["columns"], 200)
    if samples:
        _record(user, "added samples to a study", study, samples=len(samples))


@transaction.atomic
def remove(study: Study, ids: Sequence[UUID], user: User) -> None:
    """Leaving a sample out changes the study's answer, so the trail says which."""
    members = study.members.filter(sample__in=ids)
    for sample in members.values_list("sample", flat=True):
        _record(user, "took a sample out of a study", study, sample=sample)
    members.delete()


@transaction.atomic
def change(study: Study, user: User | None, values: Mapping[str, Any]) -> None:
    others = Study.objects.filter(clinic=study.clinic_id, analysis=study.analysis).exclude(id=study.id)
    if "name" in values and others.filter(name__iexact=values["name"]).exists():
        raise InputError(
            f"There is a study named {values['name']}.", "Choose another name.", code="bad_request"
        )
    if changed := {name: value for name, value in values.items() if getattr(study, name) != value}:
        Study.objects.filter(id=study.id).update(**changed)
        _record(user, "changed a study", study, changed=[name.replace("_", " ") for name in changed])


def may_delete(study: Study, user: User) -> bool:
    return study.user_id == user.id or user.manages(study.clinic_id)


@transaction.atomic
def delete(study: Study, user: User) -> None:
    if not may_delete(study, user):
        raise PermissionDenied("Only its maker or a manager may delete it.")
    _record(user, "deleted a study", study)
    study.delete()


def _record(user: User | None, action: str, study: Study, **details: Any) -> None:
    """By its id, since the trail outlives a name that may be a patient's."""
    audit.record(user, action, study.clinic_id, study=str(study.id), **details)
