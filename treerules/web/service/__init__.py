"""The HTTP service: decisions, explanations and health."""

import json
import re
from collections.abc import Awaitable, Callable
from hmac import compare_digest
from typing import Any

from treerules.engine.record import Decision
from treerules.live import LiveRules
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.json_objects import refusing_repeats
from treerules.ruleset import RuleSet
from treerules.support.libraries import naming_missing_libraries

with naming_missing_libraries():
    from fastapi import FastAPI, Request, Response
    from fastapi.concurrency import run_in_threadpool
    from fastapi.openapi.docs import get_swagger_ui_html
    from fastapi.routing import APIRoute
    from starlette.exceptions import HTTPException

    from treerules.web.server import Refusal, is_loopback, read_body
    from treerules.web.service import openapi

MAX_BODY_BYTES = 10_000_000
MAX_BATCH_RECORDS = 100_000
# Up to this size, deciding takes less time than handing the work to a thread.
_SMALL_BODY_BYTES = 20_000

_Answer = dict[str, Any]


class _PlainRoute(APIRoute):
    """Hands the request straight to the endpoint: the engine, not pydantic, defines what is valid."""

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


def create_app(live: LiveRules, *, token: str | None = None, max_body: int = MAX_BODY_BYTES) -> FastAPI:
    """The service as an ASGI application. Without a token it answers only requests addressed to loopback."""
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise TreeRulesError("A token is one or more ASCII characters, without spaces.")
    app = FastAPI(openapi_url=None)
    app.router.route_class = _PlainRoute
    too_large = f"A request body may hold at most {max_body:,} bytes."

    def admit(request: Request) -> None:
        if token is not None:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not compare_digest(given.strip().encode(), token.encode()):
                raise Refusal(401, "Send the header 'Authorization: Bearer TOKEN' with the service's token.")
        # A web page can point its own host name at this machine; the Host header gives that away.
        elif not is_loopback(re.sub(r":\d*\Z", "", request.headers.get("host", "")).strip("[]")):
            raise Refusal(403, "Without a token, the service answers only to localhost and loopback addresses.")

    def posted(work: Callable[[RuleSet, Any], _Answer], *, quick: bool) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            admit(request)
            body = await read_body(request, max_body, too_large)
            if quick and len(body) <= _SMALL_BODY_BYTES:
                return _answer(work, live.current, body)
            return await run_in_threadpool(_answer, work, live.current, body)

        return endpoint

    async def health(request: Request) -> Response:
        # Always 200. Otherwise a supervisor would restart the service, and it cannot start on a broken file.
        status = live.status
        summary = {"status": "degraded" if status.problem else "ok"}
        try:
            admit(request)
        except Refusal:
            return _json(summary)
        rules = status.rules
        details = {
            "fingerprint": rules.fingerprint,
            "version": rules.version,
            "digest": rules.digest,
            "ruleset": rules.name,
            "rules": len(rules.rules),
            "stale": rules.stale,
            "loaded_at": status.loaded_at.isoformat(),
            "reloads": status.reloads,
            "problem": status.problem,
        }
        return _json({**summary, **details})

    def document(request: Request) -> Response:
        admit(request)
        prefix = request.scope.get("root_path", "")
        return _json(openapi.document(app, live.current.model, protected=token is not None, prefix=prefix))

    async def docs(request: Request) -> Response:
        admit(request)
        return get_swagger_ui_html(openapi_url="openapi.json", title="treerules")

    async def refuse(request: Request, refusal: Any) -> Response:
        response = _json({"error": refusal.message, "field": refusal.field, "record": refusal.record}, refusal.status)
        if refusal.status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response

    async def refuse_route(request: Request, error: Any) -> Response:
        if error.status_code == 405:
            message = f"This route takes {error.headers['Allow']}, not {request.method}."
        else:
            message = "There is no such route. /openapi.json lists them." if error.status_code == 404 else error.detail
        response = await refuse(request, Refusal(error.status_code, message))
        response.headers.update(error.headers or {})
        return response

    records = {"type": "array", "items": openapi.RECORD, "maxItems": MAX_BATCH_RECORDS}
    for name, summary, endpoint, body, answer in (
        ("decide", "Decide one record", posted(_decide, quick=True), openapi.RECORD, openapi.Answer),
        ("batch", "Decide a list of records", posted(_decide_batch, quick=True), records, openapi.Batch),
        ("explain", "Decide one record and say why", posted(_explain, quick=False), openapi.RECORD, openapi.Explained),
    ):
        described = openapi.operation(body, answer, max_body)
        app.post(f"/{name}", operation_id=name, summary=summary, **described)(endpoint)
    app.get("/health", **openapi.HEALTH)(health)
    app.add_route("/health", health, ["HEAD"])
    app.add_route("/openapi.json", document, ["GET"])
    app.add_route("/docs", docs, ["GET"])
    app.add_exception_handler(Refusal, refuse)
    app.add_exception_handler(HTTPException, refuse_route)
    return app


def _json(answer: _Answer, status: int = 200) -> Response:
    return Response(json.dumps(answer, separators=(",", ":")), status, media_type="application/json")


def _answer(work: Callable[[RuleSet, Any], _Answer], rules: RuleSet, body: bytes) -> Response:
    try:
        content = json.loads(body, object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise Refusal(400, f"The body is not valid JSON: {error}.") from None
    except RecursionError:
        raise Refusal(400, "The body is nested too deeply.") from None
    return _json({**work(rules, content), "fingerprint": rules.fingerprint})


@refusing_repeats
def _without_repeats(name: str) -> Refusal:
    return Refusal(422, f"The field {name!r} is given more than once.", name)


def _run(method: Callable[[Any], Any], record: Any, position: int | None = None) -> Any:
    if not isinstance(record, dict):
        raise Refusal(422, "A record is a JSON object. Send a list of them to /batch.", record=position)
    try:
        return method(record)
    except DataError as error:
        raise Refusal(422, str(error), error.field, position) from None
    except RecursionError:
        raise Refusal(400, "The body is nested too deeply.", record=position) from None


def _decide(rules: RuleSet, record: Any) -> _Answer:
    decision: Decision = _run(rules.decide, record)
    return decision.to_dict()


def _decide_batch(rules: RuleSet, records: Any) -> _Answer:
    if not isinstance(records, list):
        raise Refusal(422, "A batch is a JSON list of records. Send a single record to /decide.")
    if len(records) > MAX_BATCH_RECORDS:
        raise Refusal(413, f"A batch may hold at most {MAX_BATCH_RECORDS:,} records.")
    decisions = [_run(rules.decide, record, position) for position, record in enumerate(records)]
    # Equal decisions may differ in their reasons, but the engine gives one object where nothing can differ.
    answers = {key: decision.to_dict() for key, decision in {id(own): own for own in decisions}.items()}
    return {"decisions": [answers[id(own)] for own in decisions], "version": rules.version, "digest": rules.digest}


def _explain(rules: RuleSet, record: Any) -> _Answer:
    return {**_decide(rules, record), "explanation": _run(rules.explain, record).to_dict()}
