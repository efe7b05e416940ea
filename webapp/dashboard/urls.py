from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp.dashboard import api, pages

router = SimpleRouter(use_regex_path=False)
router.register("dashboard", api.Dashboard, "api-dashboard")
router.register("comparison", api.Comparison, "api-comparison")

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("dashboard/", pages.dashboard, name="dashboard"),
    path("compare/", pages.comparison, name="comparison"),
]
