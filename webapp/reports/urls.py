from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp.reports import api, pages

router = SimpleRouter(use_regex_path=False)
router.register("reports", api.Reports, "api-report")
router.register("findings", api.Thumbnails, "api-finding")
router.register("letterheads", api.Letterheads, "api-letterhead")
router.register("notifications", api.Notifications, "api-notification")

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path(
        "api/v1/reports/<uuid:id>/files/<path:path>",
        api.Reports.as_view({"get": "file"}),
        name="api-report-file",
    ),
    path("reports/<uuid:id>/", pages.report_page, name="report"),
    path("reports/<uuid:id>/changes/", pages.report_changes, name="report-changes"),
    path("review/", pages.worklist, name="worklist"),
    path("review/next/", pages.next_to_review, name="next-to-review"),
    path("letterhead/", pages.letterhead_page, name="letterhead"),
    path("notifications/", pages.notifications, name="notifications"),
]
