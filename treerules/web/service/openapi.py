"""The service's OpenAPI document. FastAPI generates it; the rules in service supply `Record` and `Outcome`."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field, RootModel

from treerules.language.display import json_value
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType

_Schema = dict[str, Any]
_Fingerprint = Annotated[str, Field(description="Identifies the logic of the rules that answered.")]
_JSON_TYPES = {str: "string", float: "number", int: "number", bool: "boolean"}


class Outcome(RootModel[str | float | bool]):
    """Narrowed by `document` to the outcomes of the rules in service."""


class Decision(BaseModel):
    outcome: Outcome
    rule: str = Field(description='The name of the rule that decided, or "default".')
    reason: str | None
    confidence: float | None = Field(description="Null unless the rules have fresh counts.")
    warnings: list[str]


class Answer(Decision):
    fingerprint: _Fingerprint


class Explained(Answer):
    explanation: dict[str, Any]


class Batch(BaseModel):
    decisions: list[Decision]
    fingerprint: _Fingerprint


class Health(BaseModel):
    """A caller who is not admitted gets the status alone."""

    status: Literal["ok", "degraded"]
    fingerprint: _Fingerprint | None = None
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
    result = get_openapi(title=title, version=model.fingerprint, routes=app.routes, servers=servers)
    used = {item.name: item for item in model.used_inputs}
    inputs = {item.name: _input(used.get(item.name, item)) for item in model.schema.inputs}
    result["components"]["schemas"] |= {
        "Record": {"type": "object", "properties": inputs, "required": list(used)},
        "Outcome": {"type": _JSON_TYPES[type(model.default.outcome)], "enum": list(model.outcomes)},
    }
    if protected:
        result["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        result["security"] = [{"token": []}]
    return result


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
