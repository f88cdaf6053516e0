"""`treerules edit`."""

import sys
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from treerules.cli.common import DataArgument, RulesArgument
from treerules.cli.judge_options import Judging
from treerules.cli.output import emit, note, progress, say
from treerules.data.files.options import ReadOptions


def command(
    *,
    rules: RulesArgument,
    data: DataArgument,
    judging: Judging,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    reading: ReadOptions,
) -> None:
    """Edit rules in the browser, beside their effect on labelled rows."""
    with progress(f"Reading {data}"):
        import secrets
        import threading
        import webbrowser

        from treerules.web.server import listen, make_server, url_of
        from treerules.web.workbench.actions import Workbench
        from treerules.web.workbench.app import create_app

        workbench = Workbench(rules, data, reading, judging.target, partial(judging.costs, ()), **judging.weights)
    for text in workbench.notes:
        note(text)
    # A check runs in one thread while another computes the figures, and waits for the GIL after each numpy call.
    # At the default interval of 5 ms, those waits can add up to a second.
    sys.setswitchinterval(2e-5)
    token = secrets.token_urlsafe(24)
    with listen("127.0.0.1", port, protected=True) as listener, suppress(KeyboardInterrupt):
        url = f"{url_of(listener)}/{token}/"
        say(f"Editing {rules} at this address. Press Ctrl+C to stop.")
        emit(url)
        sys.stdout.flush()
        if browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        # Ctrl+C does not wait for a long check to finish.
        make_server(create_app(workbench, token), timeout_graceful_shutdown=1).run([listener])
