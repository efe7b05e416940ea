"""The site on real Postgres and Redis. Jobs run on request, in this process; tests/live has workers."""

import base64
import json
import os

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection, connections
from django.db.models.signals import post_migrate
from django.test import Client
from environ import Env
from pydantic import validate_call
from pydantic_core import to_jsonable_python
from rest_framework.test import APIClient

from analysis.core import registry
from analysis.run.tasks import TASKS
from coverslip.supervisor import Child
from tests.webapp.conformance import check_against_schema
from tests.webapp.dots import pipeline
from webapp.accounts import people, tokens
from webapp.intake import looking
from webapp.jobs import kept_children, run
from webapp.jobs.models import Job
from webapp.local.installation import Installation
from webapp.local.processes import Processes
from webapp.local.servers import start_servers
from webapp.samples import deletions

FOUR_DOTS = [(1, 1), (2, 8), (3, 2), (9, 9)]


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("servers"), demo=True)
    with Processes(installation) as processes:
        addresses = start_servers(installation, processes, print)
        connections.settings["default"].update(Env.db_url_config(addresses["DATABASE_URL"]))
        os.environ["CELERY_BROKER_URL"] = addresses["REDIS_URL"]
        yield
        del os.environ["CELERY_BROKER_URL"]


@pytest.fixture(scope="session")
def django_db_setup(servers, django_db_blocker):
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        cursor.execute("ALTER SYSTEM SET fsync = off")
        cursor.execute("SELECT pg_reload_conf()")
        call_command("migrate", verbosity=0)
        # Django empties the tables between tests by truncating them, and would refill some that we never use.
        post_migrate.receivers.clear()
        post_migrate.sender_receivers_cache.clear()
        cursor.execute("ALTER TABLE accounts_auditentry DISABLE TRIGGER no_truncation")


@pytest.fixture(autouse=True)
def site(transactional_db, settings, tmp_path, monkeypatch):
    for name in ("MEDIA_ROOT", "FILE_UPLOAD_TEMP_DIR", "SCRATCH_DIR"):
        setattr(settings, name, tmp_path / name.lower())
        getattr(settings, name).mkdir()
    monkeypatch.setattr(registry, "PACKAGES", [*registry.PACKAGES, "tests.webapp.dots"])

    def in_this_process(task, arguments, scratch, limits, watch):
        return to_jsonable_python(validate_call(TASKS[task])(watch, **arguments))

    class KeptInThisProcess(Child):
        def run(self, task, arguments, watch):
            return in_this_process(task, arguments, self.scratch, self.limits, watch)

    monkeypatch.setattr(run, "run_task", in_this_process)
    monkeypatch.setattr(kept_children, "Child", KeptInThisProcess)
    yield
    looking.children.end_all()


@pytest.fixture(autouse=True)
def answers_follow_the_schema(monkeypatch):
    request = Client.request

    def checked(client, **environment):
        response = request(client, **environment)
        check_against_schema(response)
        return response

    monkeypatch.setattr(Client, "request", checked)


def run_queued_jobs():
    while run.run_first(Job.objects.order_by("queued_at"), "test-worker"):
        pass
    deletions.carry_out()


@pytest.fixture
def work():
    return run_queued_jobs


class Person:
    """A user, with a token for the API and a session for the pages."""

    def __init__(self, username, clinic, role):
        self.clinic = people.clinic_named(clinic, None)
        self.user = people.add_person(username, self.clinic, role, None)[0].user
        self.api = APIClient(HTTP_AUTHORIZATION=f"Bearer {tokens.create_token(self.user, 'test', None)[1]}")
        self.browser = APIClient()
        self.browser.force_login(self.user)

    def get(self, path, status=200, /, **query):
        return self._checked(self.api.get(f"/api/v1/{path}", query), status)

    def post(self, path, status=200, **body):
        return self._checked(self.api.post(f"/api/v1/{path}", body, format="json"), status)

    def patch(self, path, status=200, **body):
        return self._checked(self.api.patch(f"/api/v1/{path}", body, format="json"), status)

    def delete(self, path, status=204):
        return self._checked(self.api.delete(f"/api/v1/{path}"), status)

    def page(self, path):
        response = self.browser.get(path)
        assert response.status_code == 200
        return response.text

    @staticmethod
    def _checked(response, status):
        assert response.status_code == status, response.getvalue()[:500]
        is_json = response.get("Content-Type") == "application/json" and not response.streaming
        return response.json() if is_json else response.getvalue()

    def submit(
        self, dots=FOUR_DOTS, status=202, parameters=None, headers=None, file_name="dots.csv", **fields
    ):
        content = (
            dots
            if isinstance(dots, bytes)
            else "\n".join(["size,shade", *(f"{a},{b}" for a, b in dots)]).encode()
        )
        body = {"analysis": "dots", "files": [SimpleUploadedFile(file_name, content)], **fields}
        body["parameters"] = json.dumps(parameters or {})
        return self._checked(self.api.post("/api/v1/samples/", body, headers=headers), status)

    def analyse(self, dots=FOUR_DOTS, **fields):
        """Submit a sample, and give its report."""
        job = self.submit(dots, **fields)["job"]
        run_queued_jobs()
        return self.get(f"reports/{self.get(f'jobs/{job}/')['report']}/")

    def correct(self, report, action, keys=(), status=200, **body):
        path = f"reports/{report['id']}/corrections/"
        return self.post(path, status, revision=report["revision"], action=action, keys=list(keys), **body)

    def decide(self, report, decision="approve", status=200, **body):
        return self.post(f"reports/{report['id']}/{decision}/", status, revision=report["revision"], **body)

    def findings(self, report):
        return self.get(f"reports/{report['id']}/findings/", limit=1000)["results"]

    def start_upload(self, name, size):
        headers = {
            "Tus-Resumable": "1.0.0",
            "Upload-Length": str(size),
            "Upload-Metadata": f"filename {base64.b64encode(name.encode()).decode()}",
        }
        return self.api.post("/api/v1/uploads/", headers=headers)

    def send(self, location, offset, content):
        headers = {"Tus-Resumable": "1.0.0", "Upload-Offset": str(offset)}
        return self.api.patch(
            location, content, content_type="application/offset+octet-stream", headers=headers
        )

    def upload(self, name, content):
        location = self.start_upload(name, len(content))["Location"]
        if content:
            assert self.send(location, 0, content).status_code == 204
        return location.split("/")[-2]


@pytest.fixture
def person():
    return Person


@pytest.fixture
def member():
    return Person("north-member", "North", "member")


@pytest.fixture
def manager():
    return Person("north-manager", "North", "manager")


@pytest.fixture
def outsider():
    return Person("south-manager", "South", "manager")


@pytest.fixture
def administrator():
    person = Person("north-administrator", "North", "manager")
    person.user.is_administrator = True
    person.user.save()
    return person


@pytest.fixture
def stored(settings):
    """Gives the keys of every file in storage."""
    root = settings.MEDIA_ROOT
    return lambda: {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}


@pytest.fixture
def during_extraction(monkeypatch):
    def do(action):
        extract = pipeline.extract
        monkeypatch.setattr(pipeline, "extract", lambda *given: (action(given[2]), extract(*given))[1])

    return do


@pytest.fixture(scope="module")
def queries_beside_playwright():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield


@pytest.fixture
def signed_in(live_server, page, manager, settings):
    """The site's address, where the browser is signed in as the manager."""
    name = settings.SESSION_COOKIE_NAME
    page.context.add_cookies(
        [{"name": name, "value": manager.browser.cookies[name].value, "url": live_server.url}]
    )
    return live_server.url
