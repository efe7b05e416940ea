from collections import Counter
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis.core.extras import can_train, missing_train_extra
from analysis.core.registry import analyses
from webapp.accounts.models import Clinic
from webapp.accounts.pages import SignedInRequest
from webapp.catalog.current import current_model, models_by_clinic
from webapp.catalog.models import Model
from webapp.jobs.models import Job
from webapp.learning.examples import Material


def model_list(request: SignedInRequest) -> HttpResponse:
    context = {
        "in_use": models_by_clinic(request.user),
        "models": Model.objects.visible_to(request.user)
        .defer("card_json", "trained_subjects")
        .order_by("-created_at"),
        "jobs": Job.objects.managed_by(request.user)
        .filter(kind="train")
        .exclude(state="succeeded")
        .order_by("-created_at")[:5],
    }
    return render(request, "learning/models.html", context)


def model_page(request: SignedInRequest, id: UUID) -> HttpResponse:
    model = get_object_or_404(Model.objects.visible_to(request.user), id=id)
    clinics = Clinic.objects.visible_to(request.user)
    embedding = Job.objects.visible_to(request.user).filter(kind="reembed", arguments__model=str(model.id))
    context = {
        "model": model,
        "clinics": clinics if model.is_starter else clinics.filter(models=model),
        "managed": set(Clinic.objects.managed_by(request.user)),
        "in_use": models_by_clinic(request.user),
        "job": embedding.order_by("-created_at").first(),
    }
    return render(request, "learning/model.html", context)


def new_training(request: SignedInRequest, analysis: str) -> HttpResponse:
    if analysis not in analyses():
        raise Http404
    managed = list(Clinic.objects.managed_by(request.user))
    if not managed:
        raise PermissionDenied
    chosen = [clinic for clinic in managed if str(clinic.id) in request.GET.getlist("clinic")] or managed[:1]
    material = Material([clinic.id for clinic in chosen], current_model(chosen[0].id, analysis))
    examples = material.examples(with_features=False)
    context = {
        "analysis": analyses()[analysis],
        "managed": managed,
        "chosen": chosen,
        "material": material,
        "labels": Counter(examples.labels.tolist()),
        "outcomes": Counter(
            outcome for outcome, _ in set(zip(examples.outcomes, examples.samples, strict=True)) if outcome
        ),
        "subjects": len(set(examples.subjects)),
        "needs": examples.shortfalls() if can_train() else [missing_train_extra().message],
    }
    return render(request, "learning/train.html", context)


def training_page(request: SignedInRequest, id: UUID) -> HttpResponse:
    job = get_object_or_404(Job.objects.visible_to(request.user), id=id, kind="train")
    if "model" in job.output:
        return redirect("model", job.output["model"])
    return render(request, "learning/training.html", {"job": job})
