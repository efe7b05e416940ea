"""schemathesis makes requests from the API's own schema, well formed and not. None may be a fault of ours."""

import os

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.generation import GenerationMode

from tests.webapp.test_access import north  # noqa: F401
from webapp.accounts import tokens
from webapp.accounts.models import User

EXAMPLES = int(os.environ.get("COVERSLIP_FUZZ_EXAMPLES", 8))
schemathesis.serializer.alias("application/offset+octet-stream", "application/octet-stream")


@pytest.fixture
def one_connection():
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_no_request_makes_a_server_error(north, manager, one_connection):  # noqa: F811
    ids, parts = north
    User.objects.filter(id=manager.user.id).update(is_administrator=True)
    headers = {"Authorization": f"Bearer {tokens.create_token(manager.user, 'fuzz', None)[1]}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", WSGIHandler())
    operations = sorted(
        (found.ok() for found in schema.get_all_operations()), key=lambda o: o.method == "delete"
    )
    faults, statuses = {}, set()

    for operation in operations:

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))
        def ask(case):
            # Real rows, since an id made at random would end every request in a 404.
            for name in case.path_parameters:
                case.path_parameters[name] = (
                    ids[case.path.split("/")[3]] if name == "id" else str(parts[name])
                )
            case.query.pop("wait", None)
            try:
                response = case.call(headers=headers | {"Tus-Resumable": "1.0.0"})
            except (TypeError, ValueError, AttributeError):
                return  # the client cannot put this case into a request
            statuses.add(response.status_code)
            if response.status_code >= 500:
                faults[case.operation.label] = (case.query, case.body)

        ask()
    assert not faults and len(operations) > 60 and {200, 201, 202, 204, 400} <= statuses
