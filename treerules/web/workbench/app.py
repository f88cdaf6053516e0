"""Serves one workbench to this machine's browser. The standard library's server spares users an extra to install."""

import inspect
import json
import secrets
import socket
import socketserver
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any

from treerules.language.limits import MAX_FILE_BYTES
from treerules.model.errors import TreeRulesError
from treerules.web.rule_file import ChangedOnDiskError
from treerules.web.workbench.actions import Workbench

MAX_REQUEST_BYTES = 2 * MAX_FILE_BYTES  # JSON's escapes make a text longer

_STATIC = {
    "workbench.js": "text/javascript",
    "common.css": "text/css",
    "workbench.css": "text/css",
    "workbench.licenses.txt": "text/plain",
}
_HEADERS = {
    "Cache-Control": "no-store",
    # CodeMirror and the bars set styles inline; no script may be.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class WorkbenchServer(socketserver.ThreadingTCPServer):
    """Listens on loopback. Every path starts with a token that is new at each launch."""

    daemon_threads = True
    # Windows would let a second program share the port; elsewhere this only allows a quick restart.
    allow_reuse_address = not hasattr(socket, "SO_EXCLUSIVEADDRUSE")

    def __init__(self, workbench: Workbench, port: int = 0) -> None:
        self.workbench = workbench
        self.token = secrets.token_urlsafe(24)
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise TreeRulesError(f"Cannot listen on port {port}: {error.strerror}.") from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/{self.token}/"


class _Handler(BaseHTTPRequestHandler):
    server: WorkbenchServer
    disable_nagle_algorithm = True
    timeout = 60

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # the tab was closed or reloaded

    def do_GET(self) -> None:
        if (name := self._admit()) == "":
            self._send(HTTPStatus.OK, self.server.workbench.page(), "text/html")
        elif name in _STATIC:
            self._send(HTTPStatus.OK, files("treerules.web").joinpath("static", name).read_text("utf-8"), _STATIC[name])
        elif name is not None:
            self._send(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        if (name := self._admit()) is None:
            return
        action = self.server.workbench.actions.get(name.removeprefix("api/"))
        length = self.headers.get("Content-Length", "")
        if action is None:
            return self._send(HTTPStatus.NOT_FOUND, "There is no such action.")
        if not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            return self._send(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The text is too large for a rule file.")
        try:
            request = json.loads(self.rfile.read(int(length)))
            inspect.signature(action).bind(**request)
        except (ValueError, TypeError):
            return self._send(HTTPStatus.BAD_REQUEST, "The request is malformed.")
        try:
            answer = json.dumps(action(**request))
        except ChangedOnDiskError as error:
            self._send(HTTPStatus.CONFLICT, str(error))
        except (TreeRulesError, OSError) as error:
            self._send(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        except Exception:
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, "The workbench failed. The terminal shows why.")
            raise
        else:
            self._send(HTTPStatus.OK, answer, "application/json")

    def _admit(self) -> str | None:
        """The path after the token, or None once the request is refused."""
        host = self.headers.get("Host", "")
        # Browsers name the origin of every POST, and leave it out when the page itself is opened.
        origin = self.headers.get("Origin", f"http://{host}" if self.command == "GET" else None)
        token, slash, name = self.path.removeprefix("/").partition("/")
        # The port may differ from ours: a tunnel forwards one.
        if host.partition(":")[0] not in ("127.0.0.1", "localhost") or origin != f"http://{host}":
            self._send(HTTPStatus.FORBIDDEN, "The workbench only answers its own page, on this machine.")
        elif not (slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            self._send(HTTPStatus.FORBIDDEN, "Open the whole address that `treerules edit` printed.")
        else:
            return name.partition("?")[0]
        return None

    def _send(self, status: HTTPStatus, text: str, kind: str = "text/plain") -> None:
        body = text.encode(errors="backslashreplace")
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps each keystroke, and the token, out of the terminal."""
