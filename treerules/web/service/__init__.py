"""The HTTP service: decisions, explanations and health."""

import json
import re
from collections.abc import Awaitable, Callable
from hmac import compare_digest
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.requests import ClientDisconnect

from treerules.engine.record import Decision
from treerules.live import LiveRules
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.json_objects import refusing_repeats
from treerules.ruleset import RuleSet
from treerules.web.server import is_loopback
from treerules.web.service.openapi import describe_service

MAX_BODY_BYTES = 10_000_000
MAX_BATCH_RECORDS = 100_000
# Up to this size, deciding takes less time than handing the work to a thread.
_SMALL_BODY_BYTES = 20_000

_Answer = dict[str, Any]


class _Refusal(Exception):
    def __init__(self, status: int, message: str, field: str | None = None, record: int | None = None) -> None:
        self.status = status
        self.answer = {"error": message, "field": field, "record": record}


def create_app(live: LiveRules, *, token: str | None = None, max_body: int = MAX_BODY_BYTES) -> FastAPI:
    """The service as an ASGI application. Without a token it answers only requests addressed to loopback."""
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise TreeRulesError("A token is one or more ASCII characters, without spaces.")
    app = FastAPI(openapi_url=None)

    def admit(request: Request) -> None:
        if token is not None:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not compare_digest(given.strip().encode(), token.encode()):
                raise _Refusal(401, "Send the header 'Authorization: Bearer TOKEN' with the service's token.")
        # A web page can point its own host name at this machine; the Host header gives that away.
        elif not is_loopback(re.sub(r":\d*\Z", "", request.headers.get("host", "")).strip("[]")):
            raise _Refusal(403, "Without a token, the service answers only to localhost and loopback addresses.")

    def posted(work: Callable[[RuleSet, Any], _Answer], *, quick: bool) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            admit(request)
            body = await _read_body(request, max_body)
            if quick and len(body) <= _SMALL_BODY_BYTES:
                return _answer(work, live.current, body)
            return await run_in_threadpool(_answer, work, live.current, body)

        return endpoint

    async def health(request: Request) -> Response:
        # Always 200: a supervisor must not restart a service whose file would now stop it from starting.
        status = live.status
        summary = {"status": "degraded" if status.problem else "ok"}
        try:
            admit(request)
        except _Refusal:
            return _json(summary)
        rules = status.rules
        details = {
            "fingerprint": rules.fingerprint,
            "ruleset": rules.name,
            "rules": len(rules.rules),
            "stale": rules.stale,
            "loaded_at": status.loaded_at.isoformat(),
            "reloads": status.reloads,
            "problem": status.problem,
        }
        return _json({**summary, **details})

    def openapi(request: Request) -> Response:
        admit(request)
        prefix = request.scope.get("root_path", "")
        return _json(describe_service(live.current.model, max_body, MAX_BATCH_RECORDS, token is not None, prefix))

    async def docs(request: Request) -> Response:
        admit(request)
        return get_swagger_ui_html(openapi_url="openapi.json", title="treerules")

    async def refuse(request: Request, refusal: Any) -> Response:
        response = _json(refusal.answer, refusal.status)
        if refusal.status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response

    # Plain routes: the inputs change with each reload, and the engine, not pydantic, defines what is valid.
    app.add_route("/decide", posted(_decide, quick=True), ["POST"])
    app.add_route("/batch", posted(_decide_batch, quick=True), ["POST"])
    app.add_route("/explain", posted(_explain, quick=False), ["POST"])
    app.add_route("/health", health, ["GET"])
    app.add_route("/openapi.json", openapi, ["GET"])
    app.add_route("/docs", docs, ["GET"])
    app.add_exception_handler(_Refusal, refuse)
    return app


async def _read_body(request: Request, limit: int) -> bytes:
    too_large = _Refusal(413, f"A request body may hold at most {limit:,} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise _Refusal(400, "The request ended before its body did.") from None
    return bytes(body)


def _json(answer: _Answer, status: int = 200) -> Response:
    return Response(json.dumps(answer, separators=(",", ":")), status, media_type="application/json")


def _answer(work: Callable[[RuleSet, Any], _Answer], rules: RuleSet, body: bytes) -> Response:
    try:
        content = json.loads(body, object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise _Refusal(400, f"The body is not valid JSON: {error}.") from None
    except RecursionError:
        raise _Refusal(400, "The body is nested too deeply.") from None
    return _json({**work(rules, content), "fingerprint": rules.fingerprint})


@refusing_repeats
def _without_repeats(name: str) -> _Refusal:
    return _Refusal(422, f"The field {name!r} is given more than once.", name)


def _run(method: Callable[[Any], Any], record: Any, position: int | None = None) -> Any:
    if not isinstance(record, dict):
        raise _Refusal(422, "A record is a JSON object. Send a list of them to /batch.", record=position)
    try:
        return method(record)
    except DataError as error:
        raise _Refusal(422, str(error), error.field, position) from None
    except RecursionError:
        raise _Refusal(400, "The body is nested too deeply.", record=position) from None


def _decide(rules: RuleSet, record: Any) -> _Answer:
    decision: Decision = _run(rules.decide, record)
    return decision.to_dict()


def _decide_batch(rules: RuleSet, records: Any) -> _Answer:
    if not isinstance(records, list):
        raise _Refusal(422, "A batch is a JSON list of records. Send a single record to /decide.")
    if len(records) > MAX_BATCH_RECORDS:
        raise _Refusal(413, f"A batch may hold at most {MAX_BATCH_RECORDS:,} records.")
    decisions = [_run(rules.decide, record, position) for position, record in enumerate(records)]
    answers = {decision: decision.to_dict() for decision in set(decisions)}
    return {"decisions": [answers[decision] for decision in decisions]}


def _explain(rules: RuleSet, record: Any) -> _Answer:
    return {**_decide(rules, record), "explanation": _run(rules.explain, record).to_dict()}
