"""Starting a training job, putting its model to use, and taking that back."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from analysis.core.errors import InputError
from analysis.core.extras import can_train, missing_train_extra
from analysis.core.registry import get_analysis
from webapp.accounts import audit
from webapp.accounts.models import Clinic, User
from webapp.catalog.current import current_model
from webapp.catalog.models import Model, Promotion
from webapp.common.errors import Conflict
from webapp.jobs.models import Job
from webapp.jobs.queue import enqueue
from webapp.learning.examples import examples_in
from webapp.learning.training_set import TrainingSet
from webapp.learning.verdicts import verdict_on


@transaction.atomic
def start_training(
    user: User, analysis: str, clinics: Sequence[Clinic], method: str, parameters: Mapping[str, Any]
) -> Job:
    """The candidate is compared with the current model of the first clinic."""
    for clinic in clinics:
        user.must_manage(clinic.id)
    if not can_train():
        raise missing_train_extra()
    declared, ids = get_analysis(analysis), [clinic.id for clinic in clinics]
    training_set = TrainingSet(ids, current_model(ids[0], analysis), for_head=method == "head")
    training_set.check_subjects()
    if method == "head":
        if any(value not in (None, "") for value in parameters.values()):
            raise InputError(
                "Training a head takes no parameters.", "Set `method` to full.", code="bad_request"
            )
        examples_in(training_set, with_features=False).check_enough()
    elif not declared.learns_from_archive:
        fix = f"Use `coverslip train {analysis}`, or train a head."
        raise InputError(f"{declared.title} cannot be trained in full on the site.", fix, code="bad_request")
    elif not training_set.reports:
        raise InputError(
            "No sample has an outcome or a correction.", declared.learns_from_archive, code="too_little_data"
        )
    values = declared.training_parameters.parse(parameters).given()
    for clinic in clinics:
        audit.record(user, "started training", clinic.id, analysis=analysis)
    return enqueue(
        "train",
        user=user,
        clinic=ids[0],
        analysis=analysis,
        clinics=list(map(str, ids)),
        method=method,
        parameters=values,
    )


@transaction.atomic
def promote(model: Model, user: User, clinic: Clinic | None, reason: str = "") -> None:
    """Use the model for new reports and for search. Reports that exist stay as they are."""
    if model.is_replaced:
        raise Conflict("An upgrade replaced this starter, and its weights are gone.")
    for target in _clinics_to_change(model, user, clinic):
        if current_model(target.id, model.analysis) != model:
            if not reason and (objections := verdict_on(model).objections):
                fix = "To promote it all the same, give a reason."
                raise InputError(" ".join(objections), fix, code="needs_input", choices={"reason": []})
            Promotion.objects.create(clinic=target, analysis=model.analysis, model=model, user=user)
            _changed(user, "promoted a model", target, model, **({"reason": reason} if reason else {}))


@transaction.atomic
def roll_back(model: Model, user: User, clinic: Clinic | None) -> None:
    """Return to the model that was in use before this one."""
    targets = _clinics_to_change(model, user, clinic)
    standing = [
        p
        for p in Promotion.objects.filter(clinic__in=targets, analysis=model.analysis).standing()
        if p.model == model
    ]
    if not standing:
        raise Conflict("This model was not promoted, or another has been since.")
    for promotion in standing:
        promotion.rolled_back_at = timezone.now()
        promotion.save()
        _changed(user, "rolled back a model", promotion.clinic, model)


def _clinics_to_change(model: Model, user: User, clinic: Clinic | None) -> list[Clinic]:
    clinics = Clinic.objects.managed_by(user).select_for_update(no_key=True)
    if not model.is_starter:
        clinics = clinics.filter(id__in=model.clinics.values("id"))
    elif clinic is None and len(clinics) > 1:
        raise InputError(
            "You manage several clinics.",
            "Name one.",
            code="needs_input",
            choices={"clinic": [c.name for c in clinics]},
        )
    chosen = list(clinics.filter(id=clinic.id) if clinic else clinics)
    if not chosen:
        raise PermissionDenied("Only a manager of a clinic that the model belongs to may do this.")
    return chosen


def _changed(user: User, action: str, clinic: Clinic, model: Model, **details: Any) -> None:
    audit.record(user, action, clinic.id, model=str(model.id), name=model.name, **details)
    enqueue("reembed", user=user, clinic=clinic.id, model=str(current_model(clinic.id, model.analysis).id))
