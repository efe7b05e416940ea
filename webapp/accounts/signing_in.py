"""The pages by which people sign in, and choose, change or reset a password."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import login, views
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare

from webapp.accounts import audit, people
from webapp.accounts.models import User
from webapp.accounts.throttle import WINDOW_MINUTES, Try

TEMPLATE = "accounts/form.html"
TOO_MANY = f"There were too many tries. Wait {WINDOW_MINUTES} minutes."


class SignInForm(auth_forms.AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        attempt = Try(self.request, "sign in", self.cleaned_data["username"])
        if not attempt.is_allowed:
            raise forms.ValidationError(TOO_MANY, code="throttled")
        try:
            super().clean()
        except forms.ValidationError:
            if user := User.objects.filter(username__iexact=self.cleaned_data["username"]).first():
                audit.record(user, "failed to sign in")
            raise
        attempt.succeeded()
        return self.cleaned_data


class SignIn(views.LoginView):
    template_name = TEMPLATE
    form_class = SignInForm
    extra_context = {"heading": "Sign in", "action": "Sign in", "validlink": True}
    redirect_authenticated_user = True

    def form_valid(self, form: Any) -> HttpResponse:
        audit.record(form.get_user(), "signed in")
        return super().form_valid(form)

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        response.status_code = 429 if form.has_error("__all__", "throttled") else 200
        return response


class SetPassword(views.PasswordResetConfirmView):
    template_name = TEMPLATE
    extra_context = {"heading": "Choose your password", "action": "Save and sign in"}
    post_reset_login = True
    success_url = reverse_lazy("samples")

    def form_valid(self, form: Any) -> HttpResponse:
        audit.record(form.user, "set a password")
        return super().form_valid(form) if form.user.is_active else redirect("sign-in")


class ChangePassword(views.PasswordChangeView):
    template_name = TEMPLATE
    extra_context = {"heading": "Change your password", "action": "Save", "validlink": True}
    success_url = reverse_lazy("account")

    def form_valid(self, form: Any) -> HttpResponse:
        audit.record(form.user, "changed their password")
        return super().form_valid(form)


class ResetForm(forms.Form):
    email = forms.EmailField(label="E-mail address")


@login_not_required
def reset_password(request: HttpRequest) -> HttpResponse:
    """The answer is the same whether or not anyone has the address."""
    form = ResetForm(request.POST or None)
    context = {"form": form, "heading": "Reset your password", "action": "Send a link", "validlink": True}
    if not settings.SENDS_EMAIL:
        context["notice"] = "This site sends no e-mail. Ask your lab’s administrator for a link."
    elif form.is_valid():
        if Try(request, "reset", form.cleaned_data["email"]).is_allowed:
            for user in User.objects.filter(email__iexact=form.cleaned_data["email"], is_active=True):
                people.send_link(user, "Someone asked to reset your Coverslip password.")
            context["notice"] = "If an account has this address, a link is on its way to it."
        else:
            form.add_error(None, TOO_MANY)
    return render(request, TEMPLATE, context)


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
    return render(request, TEMPLATE, context)
