"""Holds every answer that a test gets from the API to the API's own schema."""

import re
from functools import cache

import jsonschema_rs
from drf_spectacular.generators import SchemaGenerator


def _as_json_schema(part):
    """OpenAPI 3.0 has `nullable`, where JSON Schema has a type."""
    if isinstance(part, list | tuple):
        return [_as_json_schema(inner) for inner in part]
    if not isinstance(part, dict):
        return part
    converted = {str(name): _as_json_schema(inner) for name, inner in part.items()}
    return {"anyOf": [converted, {"type": "null"}]} if part.get("nullable") is True else converted


@cache
def _schema():
    return _as_json_schema(SchemaGenerator().get_schema(public=True))


@cache
def _routes():
    """Those with fixed parts come first: `samples/csv/` is no sample's id."""
    paths = sorted(_schema()["paths"], key=lambda path: path.count("{"))
    return [(re.compile(re.sub(r"{\w+}", "[^/]+", path.replace("{path}", ".+"))), path) for path in paths]


@cache
def _validator(path, method, status):
    responses = _schema()["paths"][path][method]["responses"]
    assert status in responses, f"The schema of {method} {path} has no answer {status}."
    content = responses[status].get("content", {})
    if "application/json" not in content:
        assert content, f"The schema of {method} {path} has no body for {status}."
        return jsonschema_rs.Draft4Validator({})  # a download, which may be a JSON file
    schema = content["application/json"]["schema"] | {"components": _schema()["components"]}
    return jsonschema_rs.Draft4Validator(schema)


def check_against_schema(response):
    address, method = response.request["PATH_INFO"], response.request["REQUEST_METHOD"].lower()
    if response.streaming or not response.content or response.get("Content-Type") != "application/json":
        return
    path = next((path for pattern, path in _routes() if pattern.fullmatch(address)), None)
    if path and method in _schema()["paths"][path]:
        status = "default" if response.status_code >= 400 else str(response.status_code)
        errors = _validator(path, method, status).iter_errors(response.json())
        problems = [f"{error.instance_path}: {error.message[:200]}" for error in errors]
        assert not problems, f"{method} {path} does not answer as its schema says"
