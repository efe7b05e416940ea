from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp.jobs import api, pages

router = SimpleRouter(use_regex_path=False)
router.register("jobs", api.Jobs, "api-job")

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("jobs/<uuid:id>/progress/", pages.progress, name="job-progress"),
]
