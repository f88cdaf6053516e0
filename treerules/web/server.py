"""What the service and the workbench share: the socket, the server, and reading a request's body."""

import socket
from ipaddress import ip_address
from typing import Any

import uvicorn
from fastapi import Request
from starlette.requests import ClientDisconnect

from treerules.model.errors import TreeRulesError


class Refusal(Exception):
    """Ends a request with this status. `field` names the input at fault, and `record` its position in a batch."""

    def __init__(self, status: int, message: str, field: str | None = None, record: int | None = None) -> None:
        self.status, self.message, self.field, self.record = status, message, field, record


def is_loopback(host: str) -> bool:
    """Whether a host name or address means this machine only. No name is looked up."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def listen(host: str, port: int, *, protected: bool) -> socket.socket:
    if not protected and not is_loopback(host):
        raise TreeRulesError(f"Other machines could reach {host!r}, so it needs a token: set TREERULES_TOKEN.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise TreeRulesError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    # Connections inherit this. Without it, each answer waits some 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(app: Any, **options: Any) -> uvicorn.Server:
    # An access log would show the workbench's token, and a line for each keystroke.
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, server_header=False, **options))


async def read_body(request: Request, limit: int, too_large: str) -> bytes:
    """Refuses a body of more than `limit` bytes with the message `too_large`, without reading the rest."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > limit:
        raise Refusal(413, too_large)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise Refusal(413, too_large)
    except ClientDisconnect:
        raise Refusal(400, "The request ended before its body did.") from None
    return bytes(body)
