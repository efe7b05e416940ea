"""The parts of the OpenAPI schema that no serializer declares."""

from typing import Any

from analysis.core.parameters import Parameters
from analysis.core.registry import analyses

ERROR = {
    "type": "object",
    "required": ["code", "message", "file", "retryable"],
    "properties": {
        "code": {"type": "string"},
        "message": {"type": "string"},
        "file": {"type": "string", "nullable": True},
        "retryable": {"type": "boolean"},
        "choices": {
            "type": "object",
            "description": "With the code `needs_input`: what to give, and its possible values.",
            "additionalProperties": {"type": "array", "items": {"type": "string"}},
        },
    },
}


def parameter_schema(parameters: type[Parameters]) -> dict[str, Any]:
    """pydantic's JSON Schema in OpenAPI 3.0's dialect."""
    schema = parameters.model_json_schema()
    for field in schema["properties"].values():
        field.update(field.pop("anyOf", [{}])[0])
        field["x-unit"], field["x-section"] = field.pop("unit"), field.pop("section")
        field["x-summary-only"] = field.pop("summary_only")
        if field["default"] is None:
            del field["default"]
        for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if exclusive in field:
                field[bound], field[exclusive] = field[exclusive], True
    return schema


def _unwrap_objects(operation: dict[str, Any]) -> None:
    """drf-spectacular makes an array of whatever a `list` view declares, but no answer is a bare array."""
    for response in operation["responses"].values():
        for content in response.get("content", {}).values():
            if content["schema"].get("type") == "array":
                content["schema"] = content["schema"]["items"]


def add_errors_and_parameters(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    declared = {
        f"{name.capitalize()}Parameters": parameter_schema(a.parameters) for name, a in analyses().items()
    }
    result["components"]["schemas"] |= declared | {
        "Error": ERROR,
        "Parameters": {"anyOf": [{"$ref": f"#/components/schemas/{name}"} for name in declared]},
    }
    error = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for path in result["paths"].values():
        for operation in path.values():
            _unwrap_objects(operation)
            operation["responses"]["default"] = {"description": "An error", "content": error}
    return result
