"""`treerules serve`."""

import logging
from typing import Annotated

import typer

from treerules.cli.common import RulesArgument
from treerules.cli.output import say


class _TerminalLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def command(
    rules: RulesArgument,
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")] = 8000,
    token: Annotated[
        str | None, typer.Option(envvar="TREERULES_TOKEN", help="Callers must send 'Authorization: Bearer TOKEN'.")
    ] = None,
    max_body: Annotated[int, typer.Option(min=1, metavar="BYTES", help="The largest request body.")] = 10_000_000,
    interval: Annotated[
        float, typer.Option(min=0.01, metavar="SECONDS", help="How often to look for a change of the file.")
    ] = 0.5,
) -> None:
    """Serve decisions over HTTP, and take up each sound change of the rule file."""
    from treerules.live import LiveRules, log
    from treerules.web.server import listen, make_server, url_of
    from treerules.web.service import create_app

    handler = _TerminalLog()
    with LiveRules(rules, interval=interval) as live:
        app = create_app(live, token=token, max_body=max_body)
        with listen(host, port, protected=token is not None) as listener:
            say(f"Serving {rules} ({live.current.fingerprint}) at {url_of(listener)}")
            log.setLevel(logging.INFO)
            log.addHandler(handler)
            try:
                make_server(app).run([listener])
            finally:
                log.removeHandler(handler)
