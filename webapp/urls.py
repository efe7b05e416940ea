"""Each app lists its own pages and its part of the API."""

from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularJSONAPIView

from webapp.common import errors

APPS = (
    "catalog",
    "samples",
    "intake",
    "studies",
    "search",
    "jobs",
    "reports",
    "learning",
    "webhooks",
    "dashboard",
    "accounts",
    "operations",
)

urlpatterns = [
    *(path("", include(f"webapp.{app}.urls")) for app in APPS),
    path("api/v1/schema/", SpectacularJSONAPIView.as_view(), name="api-schema"),
    path(
        "api/v1/docs/",
        login_not_required(TemplateView.as_view(template_name="api_docs.html")),
        name="api-docs",
    ),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
