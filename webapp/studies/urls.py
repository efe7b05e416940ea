from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp.studies import api, pages

router = SimpleRouter(use_regex_path=False)
router.register("studies", api.Studies, "api-study")

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("studies/", pages.study_list, name="studies"),
    path("studies/<uuid:id>/", pages.study_page, name="study"),
    path("studies/<uuid:id>/progress/", pages.progress, name="study-progress"),
]
