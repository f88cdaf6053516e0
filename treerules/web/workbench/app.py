"""Serves one workbench to this machine's browser."""

import asyncio
import inspect
import json
import secrets
from importlib.resources import files

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from treerules.language.limits import MAX_FILE_BYTES
from treerules.language.rule_file import ChangedOnDiskError
from treerules.model.errors import TreeRulesError
from treerules.web.server import Refusal, read_body
from treerules.web.workbench.actions import Workbench

MAX_REQUEST_BYTES = 2 * MAX_FILE_BYTES  # JSON's escapes make a text longer

# For each name that is served, its folder in `treerules.web` and its media type.
_STATIC = {
    "common.css": ("static", "text/css"),
    "workbench.css": ("workbench/static", "text/css"),
    "workbench.js": ("workbench/static", "text/javascript"),
    "workbench.licenses.txt": ("workbench/static", "text/plain"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    # CodeMirror and the bar charts need inline styles. Inline scripts stay forbidden.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(workbench: Workbench, token: str) -> FastAPI:
    """The workbench as an ASGI application. Every path starts with `token`, which must be new at each launch."""
    app = FastAPI(openapi_url=None)

    @app.get("/{path:path}")
    def get(request: Request, path: str) -> Response:
        name = _admit(request, path, token)
        if not name:
            return _respond(200, workbench.page(), "text/html")
        if name not in _STATIC:
            raise Refusal(404, "There is no such page.")
        folder, kind = _STATIC[name]
        return _respond(200, files("treerules.web").joinpath(folder, name).read_text("utf-8"), kind)

    @app.post("/{path:path}")
    async def post(request: Request, path: str) -> Response:
        action = workbench.actions.get(_admit(request, path, token).removeprefix("api/"))
        if action is None:
            raise Refusal(404, "There is no such action.")
        body = await read_body(request, MAX_REQUEST_BYTES, "The text is too large for a rule file.")
        try:
            arguments = json.loads(body)
            inspect.signature(action).bind(**arguments)
        except (ValueError, TypeError):
            raise Refusal(400, "The request is malformed.") from None
        try:
            return _respond(200, json.dumps(await run_in_threadpool(action, **arguments)), "application/json")
        except (TreeRulesError, OSError) as error:
            raise Refusal(409 if isinstance(error, ChangedOnDiskError) else 422, str(error)) from None
        except asyncio.CancelledError:  # by Ctrl+C during a long check, which is no fault to print a traceback for
            raise Refusal(503, "The workbench was stopped. Download your text to keep it.") from None

    @app.exception_handler(Refusal)
    async def refuse(request: Request, refusal: Refusal) -> Response:
        return _respond(refusal.status, refusal.message)

    @app.exception_handler(Exception)
    async def fail(request: Request, error: Exception) -> Response:
        return _respond(500, "The workbench failed. The terminal shows why.")

    return app


def _admit(request: Request, path: str, token: str) -> str:
    """The path after the token. Refuses requests from other pages, and those without the token."""
    host = request.headers.get("host", "")
    # Browsers name the origin of every POST, and leave it out when the page itself is opened.
    origin = request.headers.get("origin", f"http://{host}" if request.method == "GET" else None)
    # The port may differ from ours: a tunnel forwards one.
    if host.partition(":")[0] not in ("127.0.0.1", "localhost") or origin != f"http://{host}":
        raise Refusal(403, "The workbench only answers its own page, on this machine.")
    given, slash, name = path.partition("/")
    if not (slash and secrets.compare_digest(given.encode(), token.encode())):
        raise Refusal(403, "Open the whole address that `treerules edit` printed.")
    return name


def _respond(status: int, text: str, kind: str = "text/plain") -> Response:
    return Response(text.encode(errors="backslashreplace"), status, _HEADERS, f"{kind}; charset=utf-8")
