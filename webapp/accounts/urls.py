from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp.accounts import api, pages, signing_in

router = SimpleRouter(use_regex_path=False)
router.register("clinics", api.Clinics, "api-clinic")
router.register("memberships", api.Memberships, "api-membership")
router.register("users", api.Users, "api-user")
router.register("tokens", api.Tokens, "api-token")
router.register("audit", api.Audit, "api-audit")

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("people/", pages.people_page, name="people"),
    path("audit/", pages.audit_page, name="audit"),
    path("account/", pages.account, name="account"),
    path("account/password/", signing_in.ChangePassword.as_view(), name="change-password"),
    path("login/", signing_in.SignIn.as_view(), name="sign-in"),
    path("reset-password/", signing_in.reset_password, name="reset-password"),
    path("set-password/<uidb64>/<token>/", signing_in.SetPassword.as_view(), name="set-password"),
    path("setup/<token>/", signing_in.setup, name="setup"),
    path("logout/", signing_in.sign_out, name="sign-out"),
]
