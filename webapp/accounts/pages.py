from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import login, views
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Prefetch
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare

from webapp.accounts import audit, people
from webapp.accounts.api import AuditFilter
from webapp.accounts.models import ApiToken, AuditEntry, Clinic, Membership, User
from webapp.common.pages import page_of


class SignedInRequest(HttpRequest):
    user: User


class SignIn(views.LoginView):
    template_name = "accounts/form.html"
    extra_context = {"heading": "Sign in", "action": "Sign in", "validlink": True}
    redirect_authenticated_user = True

    def form_valid(self, form: Any) -> HttpResponse:
        audit.record(form.get_user(), "signed in")
        return super().form_valid(form)


class SetPassword(views.PasswordResetConfirmView):
    template_name = "accounts/form.html"
    extra_context = {"heading": "Choose your password", "action": "Save and sign in"}
    post_reset_login = True
    success_url = reverse_lazy("samples")


class ChangePassword(views.PasswordChangeView):
    template_name = "accounts/form.html"
    extra_context = {"heading": "Change your password", "action": "Save", "validlink": True}
    success_url = reverse_lazy("account")


class SetupForm(auth_forms.UserCreationForm):  # type: ignore[type-arg]
    clinic = forms.CharField(label="First clinic", max_length=120, help_text="You can add more later.")

    class Meta:
        model = User
        fields = ["username", "full_name"]
        help_texts = {"username": "", "full_name": "As it should stand on the reports that you sign."}


@login_not_required
def setup(request: HttpRequest, token: str) -> HttpResponse:
    expected = people.setup_token()
    if expected is None or not constant_time_compare(token, expected):
        raise Http404
    form = SetupForm(request.POST or None)
    if form.is_valid():
        with transaction.atomic():
            form.instance.is_administrator = form.instance.manages_all_clinics = True
            user = form.save()
            people.clinic_named(form.cleaned_data["clinic"], user)
        login(request, user)
        return redirect("samples")
    context = {"form": form, "heading": "Create the administrator", "action": "Create", "validlink": True}
    return render(request, "accounts/form.html", context)


def account(request: SignedInRequest) -> HttpResponse:
    context = {
        "tokens": ApiToken.objects.visible_to(request.user).order_by("-created_at"),
        "memberships": request.user.memberships.select_related("clinic"),
    }
    return render(request, "accounts/account.html", context)


def people_page(request: SignedInRequest) -> HttpResponse:
    members = Membership.objects.select_related("user").order_by("user__username")
    clinics = Clinic.objects.staffed_by(request.user).prefetch_related(Prefetch("memberships", members))
    if not clinics and not request.user.is_administrator:
        raise PermissionDenied
    users = User.objects.order_by("username") if request.user.is_administrator else []
    return render(request, "accounts/people.html", {"clinics": clinics, "users": users})


def audit_page(request: SignedInRequest) -> HttpResponse:
    entries = AuditEntry.objects.visible_to(request.user).select_related("clinic").order_by("-created_at")
    context = {
        "page": page_of(request, AuditFilter(request.GET, entries).qs),
        "clinics": Clinic.objects.managed_by(request.user),
    }
    return render(request, "accounts/audit.html", context)
