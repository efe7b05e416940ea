from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.dateparse import parse_datetime

from webapp.accounts.models import Clinic
from webapp.accounts.pages import SignedInRequest
from webapp.common.pages import page_of
from webapp.webhooks.models import State, Webhook


def webhook_list(request: SignedInRequest) -> HttpResponse:
    if not (clinics := Clinic.objects.managed_by(request.user)):
        raise PermissionDenied
    counts = {
        state.value: Count("deliveries", filter=Q(deliveries__state=state))
        for state in (State.PENDING, State.FAILED)
    }
    webhooks = Webhook.objects.visible_to(request.user).select_related("clinic").annotate(**counts)
    context = {
        "clinics": clinics,
        "webhooks": webhooks.order_by("created_at"),
        "is_possible": bool(settings.WEBHOOK_ALLOW),
    }
    return render(request, "webhooks/webhooks.html", context)


def webhook_page(request: SignedInRequest, id: UUID) -> HttpResponse:
    webhook = get_object_or_404(Webhook.objects.visible_to(request.user), id=id)
    context = {
        "webhook": webhook,
        "page": page_of(request, webhook.deliveries.order_by("-created_at")),
        "moment": parse_datetime,
    }
    return render(request, "webhooks/webhook.html", context)
