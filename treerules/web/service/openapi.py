"""The OpenAPI 3.1 description of the service, from a ruleset's inputs and outcomes."""

from typing import Any

from treerules.language.display import json_value
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType

_Schema = dict[str, Any]

_JSON_TYPES = {str: "string", float: "number", int: "number", bool: "boolean"}
_TEXT = {"type": "string"}
_OPTIONAL_TEXT = {"type": ["string", "null"]}
_FINGERPRINT = {"fingerprint": {**_TEXT, "description": "Identifies the logic of the rules that answered."}}


def describe_service(model: RuleModel, max_body: int, max_batch: int, protected: bool, prefix: str = "") -> _Schema:
    records = {"type": "array", "items": _named("Record"), "maxItems": max_batch}
    health = {"operationId": "health", "summary": "Whether the file on disk is the one in service", "security": []}
    security = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}} if protected else {}
    return {
        "openapi": "3.1.0",
        "info": {"title": model.name or "treerules", "version": model.fingerprint},
        "servers": [{"url": prefix or "/"}],
        "security": [{"token": []}] if protected else [],
        "paths": {
            "/decide": _post("decide", "Decide one record", _named("Record"), "Answer", max_body),
            "/batch": _post("batch", "Decide a list of records", records, "Batch", max_body),
            "/explain": _post("explain", "Decide one record and say why", _named("Record"), "Explained", max_body),
            "/health": {"get": {**health, "responses": {"200": _response("The state of the service.", "Health")}}},
        },
        "components": {"schemas": _schemas(model), **security},
    }


def _named(name: str) -> _Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _response(description: str, schema: str) -> _Schema:
    return {"description": description, "content": {"application/json": {"schema": _named(schema)}}}


def _post(name: str, summary: str, body: _Schema, answer: str, max_body: int) -> _Schema:
    operation = {
        "operationId": name,
        "summary": summary,
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": {
            "200": _response("The answer.", answer),
            "413": _response(f"The body exceeds {max_body:,} bytes, or the batch is too long.", "Error"),
            "422": _response("A field is absent or has a value that its input cannot take.", "Error"),
            "4XX": _response("The body is not JSON, or the caller is not admitted.", "Error"),
        },
    }
    return {"post": operation}


def _object(properties: _Schema, required: list[str] | None = None) -> _Schema:
    return {"type": "object", "properties": properties, "required": list(properties) if required is None else required}


def _schemas(model: RuleModel) -> _Schema:
    used = {item.name: item for item in model.used_inputs}
    inputs = {item.name: _input(used.get(item.name, item)) for item in model.schema.inputs}
    decision = {
        "outcome": {"type": _JSON_TYPES[type(model.default.outcome)], "enum": list(model.outcomes)},
        "rule": {**_TEXT, "description": 'The name of the rule that decided, or "default".'},
        "reason": _OPTIONAL_TEXT,
        "confidence": {"type": ["number", "null"], "description": "Null unless the rules have fresh counts."},
        "warnings": {"type": "array", "items": _TEXT},
    }
    health = {
        "status": {**_TEXT, "enum": ["ok", "degraded"]},
        **_FINGERPRINT,
        "ruleset": _OPTIONAL_TEXT,
        "rules": {"type": "integer"},
        "stale": {"type": "boolean"},
        "loaded_at": {**_TEXT, "format": "date-time"},
        "reloads": {"type": "integer"},
        "problem": _OPTIONAL_TEXT,
    }
    return {
        "Record": _object(inputs, list(used)),
        "Decision": _object(decision),
        "Answer": _object(decision | _FINGERPRINT),
        "Batch": _object({"decisions": {"type": "array", "items": _named("Decision")}, **_FINGERPRINT}),
        "Explained": _object({**decision, "explanation": {"type": "object"}, **_FINGERPRINT}),
        "Health": _object(health, ["status"]),
        "Error": _object({"error": _TEXT, "field": _OPTIONAL_TEXT, "record": {"type": ["integer", "null"]}}),
    }


def _input(item: Input) -> _Schema:
    schema: _Schema = {}
    notes = []
    kind = item.type.value if item.type in (InputType.NUMBER, InputType.BOOLEAN) else "string"
    if item.categories:
        kind = _JSON_TYPES[type(item.categories[0])]
        # Not an enum: the rules take other values too.
        schema["examples"] = [json_value(category) for category in item.categories]
        if not item.open:
            notes.append("A value that is not among the examples is answered with a warning.")
    if item.type is InputType.DATE:
        schema["format"] = "date"
    if item.type is InputType.DATETIME:
        # JSON Schema's date-time always has a zone.
        schema |= {"format": "date-time"} if item.aware else {"examples": ["2024-01-31T09:30:00"]}
    if item.missing_markers:
        notes.append(f"These count as missing: {', '.join(repr(json_value(v)) for v in item.missing_markers)}.")
    if notes:
        schema["description"] = " ".join(notes)
    return {"type": kind if item.required else [kind, "null"], **schema}
