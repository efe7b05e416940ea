from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.routers import SimpleRouter

from webapp.accounts import api as accounts_api
from webapp.accounts import pages as accounts
from webapp.accounts import signing_in
from webapp.catalog import api as catalog_api
from webapp.common import errors
from webapp.dashboard import api as dashboard_api
from webapp.dashboard import pages as dashboard
from webapp.intake import api as intake_api
from webapp.intake import pages as intake
from webapp.jobs import api as jobs_api
from webapp.jobs import pages as jobs
from webapp.learning import api as learning_api
from webapp.learning import pages as learning
from webapp.operations import metrics
from webapp.operations import pages as operations
from webapp.reports import api as reports_api
from webapp.reports import pages as reports
from webapp.samples import api as samples_api
from webapp.samples import tus
from webapp.search import api as search_api
from webapp.search import pages as search

router = SimpleRouter(use_regex_path=False)
for prefix, resource, name in (
    ("analyses", catalog_api.Analyses, "analysis"),
    ("uploads", tus.Uploads, "upload"),
    ("inspections", intake_api.Inspections, "inspection"),
    ("samples", intake_api.Samples, "sample"),
    ("samples", search_api.SimilarSamples, "like-sample"),
    ("presets", samples_api.Presets, "preset"),
    ("imports", intake_api.Imports, "import"),
    ("jobs", jobs_api.Jobs, "job"),
    ("reports", reports_api.Reports, "report"),
    ("findings", reports_api.Thumbnails, "finding"),
    ("findings", search_api.SimilarFindings, "like-finding"),
    ("findings", learning_api.TrainingChoices, "training-choice"),
    ("notifications", reports_api.Notifications, "notification"),
    ("dashboard", dashboard_api.Dashboard, "dashboard"),
    ("comparison", dashboard_api.Comparison, "comparison"),
    ("trainings", learning_api.Trainings, "training"),
    ("models", learning_api.Models, "model"),
    ("clinics", accounts_api.Clinics, "clinic"),
    ("memberships", accounts_api.Memberships, "membership"),
    ("users", accounts_api.Users, "user"),
    ("tokens", accounts_api.Tokens, "token"),
    ("audit", accounts_api.Audit, "audit"),
):
    router.register(prefix, resource, f"api-{name}")

api = [
    *router.urls,
    path(
        "reports/<uuid:id>/files/<path:path>",
        reports_api.Reports.as_view({"get": "file"}),
        name="api-report-file",
    ),
    path("schema/", SpectacularJSONAPIView.as_view(), name="api-schema"),
    path("docs/", login_not_required(TemplateView.as_view(template_name="api_docs.html")), name="api-docs"),
]

urlpatterns = [
    path("api/v1/", include(api)),
    path("healthz", operations.health, name="health"),
    path("metrics", metrics.scrape, name="metrics"),
    path("operations/", operations.overview, name="operations"),
    path("", intake.sample_list, name="samples"),
    path("samples/new/", intake.new_sample, name="new-sample"),
    path("samples/<uuid:id>/", intake.sample_page, name="sample"),
    path("samples/<uuid:id>/similar/", search.like_sample, name="like-sample"),
    path("findings/<uuid:id>/similar/", search.like_finding, name="like-finding"),
    path("presets/", intake.presets, name="presets"),
    path("imports/", intake.imports, name="imports"),
    path("imports/<uuid:id>/", intake.import_page, name="import"),
    path("jobs/<uuid:id>/progress/", jobs.progress, name="job-progress"),
    path("reports/<uuid:id>/", reports.report_page, name="report"),
    path("reports/<uuid:id>/changes/", reports.report_changes, name="report-changes"),
    path("review/", reports.worklist, name="worklist"),
    path("review/next/", reports.next_to_review, name="next-to-review"),
    path("notifications/", reports.notifications, name="notifications"),
    path("dashboard/", dashboard.dashboard, name="dashboard"),
    path("compare/", dashboard.comparison, name="comparison"),
    path("models/", learning.model_list, name="models"),
    path("models/<uuid:id>/", learning.model_page, name="model"),
    path("models/<uuid:id>/examples/", learning.example_gallery, name="examples"),
    path("models/train/<slug:analysis>/", learning.new_training, name="new-training"),
    path("trainings/<uuid:id>/", learning.training_page, name="training"),
    path("people/", accounts.people_page, name="people"),
    path("audit/", accounts.audit_page, name="audit"),
    path("account/", accounts.account, name="account"),
    path("account/password/", signing_in.ChangePassword.as_view(), name="change-password"),
    path("login/", signing_in.SignIn.as_view(), name="sign-in"),
    path("reset-password/", signing_in.reset_password, name="reset-password"),
    path("logout/", LogoutView.as_view(), name="sign-out"),
    path("set-password/<uidb64>/<token>/", signing_in.SetPassword.as_view(), name="set-password"),
    path("setup/<token>/", signing_in.setup, name="setup"),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
