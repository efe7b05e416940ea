from django.urls import path

from webapp.operations import metrics, pages

urlpatterns = [
    path("healthz", pages.health, name="health"),
    path("metrics", metrics.scrape, name="metrics"),
    path("operations/", pages.overview, name="operations"),
]
