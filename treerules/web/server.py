"""The socket and the server that the service runs on."""

import socket
from ipaddress import ip_address
from typing import Any

import uvicorn

from treerules.model.errors import TreeRulesError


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


def make_server(app: Any) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, server_header=False))
