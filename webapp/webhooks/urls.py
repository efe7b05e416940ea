from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp.webhooks import api, pages

router = SimpleRouter(use_regex_path=False)
router.register("webhooks", api.Webhooks, "api-webhook")

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("webhooks/", pages.webhook_list, name="webhooks"),
    path("webhooks/<uuid:id>/", pages.webhook_page, name="webhook"),
]
