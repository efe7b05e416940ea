from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp.search import api, pages

router = SimpleRouter(use_regex_path=False)
router.register("samples", api.SimilarSamples, "api-like-sample")
router.register("findings", api.SimilarFindings, "api-like-finding")

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("samples/<uuid:id>/similar/", pages.like_sample, name="like-sample"),
    path("findings/<uuid:id>/similar/", pages.like_finding, name="like-finding"),
]
