"""Making studies, and putting samples in them."""

from itertools import count

from django.db.models import QuerySet

from webapp.accounts import audit
from webapp.accounts.models import Clinic, User
from webapp.studies.models import MAX_NAME_LENGTH, Study


def study_named(name: str, clinic: Clinic, analysis: str, user: User | None) -> Study:
    """The clinic's study of this name, in any letter case, created if need be."""
    name = " ".join(name.split())[:MAX_NAME_LENGTH]
    study, is_new = Study.objects.get_or_create(
        clinic=clinic, analysis=analysis, name__iexact=name, defaults={"name": name, "user": user}
    )
    if is_new:
        audit.record(user, "created a study", clinic.id, study=str(study.id))
    return study


def free_name(name: str, studies: QuerySet[Study]) -> str:
    """The name, numbered if one of the studies has it."""
    name = " ".join(name.split())[: MAX_NAME_LENGTH - 8]
    taken = {other.lower() for other in studies.filter(name__istartswith=name).values_list("name", flat=True)}
    numbered = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(option for option in numbered if option.lower() not in taken)
