"""The service's OpenAPI document. FastAPI generates it; the rules in service supply the types in it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field, RootModel

from treerules.language.display import json_value
from treerules.model.expressions import Computed, Given, Passed
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType

_Schema = dict[str, Any]
_Fingerprint = Annotated[str, Field(description="Identifies the logic of the rules that answered.")]
_Digest = Annotated[str, Field(description="Identifies the rules that answered, with their names and reasons.")]
_JSON_TYPES = {str: "string", float: "number", int: "number", bool: "boolean"}


class Outcome(RootModel[str | float | bool]):
    """Narrowed by `document` to the outcomes of the rules in service."""


class Outputs(RootModel[dict[str, Any]]):
    """Narrowed likewise."""


class Decision(BaseModel):
    outcome: Outcome
    rule: str = Field(description='The name of the rule that decided, or "default".')
    reason: str | None
    confidence: float | None = Field(description="Null unless the rules have fresh counts.")
    warnings: list[str]
    outputs: Outputs
    reasons: list[str] = Field(description="Of the deciding rule, of later true rules with its outcome, and of scores.")
    version: str | None
    digest: _Digest


class Answer(Decision):
    fingerprint: _Fingerprint


class Explained(Answer):
    explanation: dict[str, Any]


class Batch(BaseModel):
    decisions: list[Decision]
    version: str | None
    digest: _Digest
    fingerprint: _Fingerprint


class Health(BaseModel):
    """A caller who is not admitted gets the status alone."""

    status: Literal["ok", "degraded"]
    fingerprint: _Fingerprint | None = None
    version: str | None = None
    digest: _Digest | None = None
    ruleset: str | None = None
    rules: int | None = None
    stale: bool | None = None
    loaded_at: datetime | None = None
    reloads: int | None = None
    problem: str | None = None


class Error(BaseModel):
    error: str
    field: str | None
    record: int | None


RECORD = {"$ref": "#/components/schemas/Record"}
HEALTH: dict[str, Any] = {
    "operation_id": "health",
    "summary": "Whether the file on disk is the one in service",
    "response_model": Health,
    "openapi_extra": {"security": []},
}


def operation(body: _Schema, answer: type[BaseModel], max_body: int) -> dict[str, Any]:
    """The arguments that describe a POST route to FastAPI."""
    refusals = {
        "413": f"The body exceeds {max_body:,} bytes, or the batch is too long.",
        "422": "A field is absent or has a value that its input cannot take.",
        "4XX": "The body is not JSON, or the caller is not admitted.",
    }
    return {
        "response_model": answer,
        "responses": {status: {"model": Error, "description": why} for status, why in refusals.items()},
        "openapi_extra": {"requestBody": {"required": True, "content": {"application/json": {"schema": body}}}},
    }


def document(app: FastAPI, model: RuleModel, *, protected: bool, prefix: str) -> _Schema:
    title, servers = model.name or "treerules", [{"url": prefix or "/"}]
    result = get_openapi(title=title, version=model.version or model.fingerprint, routes=app.routes, servers=servers)
    used = {item.name: item for item in model.used_inputs}
    inputs = {item.name: _input(used.get(item.name, item)) for item in model.schema.inputs}
    outputs = {
        name: _given([rule.outputs[at][1] for rule in model.deciders]) for at, name in enumerate(model.output_names)
    }
    result["components"]["schemas"] |= {
        "Record": _record(inputs, list(used)),
        "Outcome": _given([rule.outcome for rule in model.deciders], model.outcomes),
        "Outputs": {"type": "object", "properties": outputs, "required": list(outputs)},
    }
    if protected:
        result["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        result["security"] = [{"token": []}]
    return result


def _given(given: list[Given], listed: Sequence[object] = ()) -> _Schema:
    if any(isinstance(value, Passed) for value in given):
        return {"type": ["string", "null"], "description": "Null if the input that it passes on is missing."}
    if any(isinstance(value, Computed) for value in given):
        return {"type": ["number", "null"], "description": "Null if a number that it is computed from is missing."}
    return {"type": _JSON_TYPES[type(given[-1])], "enum": list(listed or dict.fromkeys(given))}


def _record(inputs: dict[str, _Schema], required: list[str]) -> _Schema:
    """A name with dots may be a key as it stands, or a path into nested objects."""
    properties, paths = dict(inputs), [name for name in inputs if "." in name]
    for root in dict.fromkeys(path.partition(".")[0] for path in paths):
        inner = {path[len(root) + 1 :]: inputs[path] for path in paths if path.startswith(f"{root}.")}
        properties.setdefault(root, {**_record(inner, []), "type": ["object", "null"]})
    schema = {"type": "object", "properties": properties, "required": [name for name in required if "." not in name]}
    either = [
        {"anyOf": [{"required": [name]}, {"required": [name.partition(".")[0]]}]} for name in required if "." in name
    ]
    return {**schema, "allOf": either} if either else schema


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
    if item.type is InputType.TIME:
        schema["examples"] = ["09:30:00"]  # JSON Schema's time has a zone too
    if item.valid and item.type is InputType.NUMBER and not item.missing_markers:
        schema["minimum"], schema["maximum"] = map(json_value, item.valid)
    elif item.valid:
        notes.append("From {} to {}.".format(*map(json_value, item.valid)))
    if item.missing_markers:
        notes.append(f"These count as missing: {', '.join(repr(json_value(v)) for v in item.missing_markers)}.")
    if notes:
        schema["description"] = " ".join(notes)
    return {"type": kind if item.required else [kind, "null"], **schema}
