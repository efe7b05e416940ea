"""schemathesis makes requests from the API's own schema, well formed and not. None may be a fault of ours."""

import base64
import json
import os

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.generation import GenerationMode

from tests.webapp.conformance import check_against_schema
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


def addresses(north, client, method):  # noqa: F811
    """Each operation's address for the clinic's own rows, with its part of the schema."""
    (ids, parts), schema = north, client.get("/api/v1/schema/").json()
    for path, operations in schema["paths"].items():
        if method in operations:
            yield path.format(id=ids.get(path.split("/")[3]), **parts), operations[method], schema


def test_half_a_character_in_any_field_is_no_fault_of_ours(north, manager):  # noqa: F811
    half, statuses = "a\ud800", set()
    valid = {"analysis": "dots", "revision": 2, "action": "relabel", "label": "small", "keys": ["d0"]}
    for method in ("post", "patch"):
        for address, operation, schema in addresses(north, manager.api, method):
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            if not body:
                continue
            fields = schema["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]["properties"]
            for name in fields:
                for value in (half, [half], {half: half}, {"cut_off": half, "source": half, "x": 1, "y": 1}):
                    content = json.dumps({**valid, name: value})
                    response = getattr(manager.api, method)(address, content, content_type="application/json")
                    statuses.add(response.status_code)
    assert 400 in statuses and max(statuses) < 500
    assert (
        "analysis"
        in manager.api.post(
            "/api/v1/samples/", json.dumps({"analysis": half}), content_type="application/json"
        ).text
    )


def test_a_forged_cursor_is_refused_by_every_list(north, manager):  # noqa: F811
    cursors = [base64.b64encode(text).decode() for text in (b"p=%00", b"o=-1", b"r=x")] + ["\u00e9"]
    positions = [
        base64.b64encode(text).decode()
        for text in (b"p=soon", b"p=" + b"9" * 30, b"p=0001-01-01T00:00%2B23:00")
    ]
    paged = [
        address
        for address, operation, _ in addresses(north, manager.api, "get")
        if any(parameter["name"] == "cursor" for parameter in operation.get("parameters", []))
    ]
    assert len(paged) > 10
    for address in paged:
        assert {manager.api.get(address, {"cursor": cursor}).status_code for cursor in cursors} == {400}, (
            address
        )
        assert {manager.api.get(address, {"cursor": cursor}).status_code for cursor in positions} <= {
            200,
            400,
        }


def test_an_answer_that_departs_from_the_schema_fails_its_test(member):
    response = member.api.get("/api/v1/dashboard/")
    response.json = lambda: [{"summary": {}}]
    with pytest.raises(AssertionError, match="as its schema says"):
        check_against_schema(response)
